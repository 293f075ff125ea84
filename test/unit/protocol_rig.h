/* SPDX-License-Identifier: BSD-3-Clause */

/* Two nodes whose clock, send credits and packets a test moves by hand. */
#ifndef PROTOCOL_RIG_H
#define PROTOCOL_RIG_H

#include "opal/dgram/protocol/peer.h"

#define RIG_PACKET_BYTES 1472
#define RIG_PACKETS_MAX 256
#define RIG_PLENTY UINT32_MAX

typedef struct rig_packet {
    dgram_lane_t lane;
    size_t length;
    uint8_t bytes[RIG_PACKET_BYTES];
} rig_packet_t;

typedef struct rig_end {
    dgram_node_t node;
    dgram_link_t link;
    struct rig_end *other;
    dgram_peer_t *peer; /* the other end; NULL if there was no memory for it */
    uint32_t credits[DGRAM_CHANNEL_KINDS];
    uint8_t *buffer[DGRAM_CHANNEL_KINDS];
    size_t posted; /* packets that wait to be passed on; any beyond the maximum are lost */
    rig_packet_t packet[RIG_PACKETS_MAX];
} rig_end_t;

extern rig_end_t *const rig_sender;
extern rig_end_t *const rig_receiver;
extern dgram_time_t rig_now;

/* The ends are introduced, and have plenty of credits, but have sent nothing. */
void rig_open(uint8_t rail_count);
void rig_close(void);

/* Opens one rail, and passes a message each way. No packet or ACK is then left over. */
void rig_open_connected(void);

/* The bytes of every message, up to DGRAM_MESSAGE_MAX_BYTES. */
const uint8_t *rig_pattern(void);

/* Queues a message. `send` may be NULL. */
void rig_queue(rig_end_t *end, size_t length, dgram_send_t *send);

/* Runs the timers that are due, and posts all that can be. */
void rig_output(rig_end_t *end);

/* Hands over a copy that has no room to spare, so that a sanitizer sees any read past its end. */
void rig_input(rig_end_t *end, const rig_packet_t *packet);

/* Removes and returns a packet that `end` posted. */
rig_packet_t rig_take(rig_end_t *end, size_t index);

/* Gives the other end all that `end` posted. */
void rig_pass(rig_end_t *end);

/* Passes packets both ways, and moves the clock from timer to timer, for `duration`. */
void rig_run(dgram_time_t duration);

/* Empties the inboxes. Returns how many of the messages were the start of the pattern. */
size_t rig_consume(rig_end_t *end);

dgram_header_t rig_header(const rig_packet_t *packet);

#endif
