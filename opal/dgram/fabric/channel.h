/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A channel: one FI_EP_DGRAM endpoint with its CQ, buffers and send credits.
 *
 * Data moves in trains: runs of packets that lie back to back in one buffer, go to one address and
 * have one size, but for the last, which may be shorter. On a provider with no segmentation offload
 * every train is one packet. No function here is thread-safe.
 */
#ifndef DGRAM_CHANNEL_H
#define DGRAM_CHANNEL_H

#include "opal/dgram/util/address.h"
#include "opal/dgram/util/log.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct dgram_channel dgram_channel_t;

typedef enum dgram_fault_origin {
    DGRAM_FAULT_SEND,
    DGRAM_FAULT_RECEIVE,
    DGRAM_FAULT_ICMP, /* the network's complaint about an earlier packet */
    DGRAM_FAULT_CQ_READ,
    DGRAM_FAULT_CQ_READERR,
    DGRAM_FAULT_EQ,
} dgram_fault_origin_t;

/* The packet concerned is gone, and its credit or receive buffer is back in use. */
typedef struct dgram_fault {
    dgram_fault_origin_t origin;
    int error; /* a positive FI_E* or errno value */
    int provider_error;
    const char *provider_text;
    dgram_destination_t destination; /* or DGRAM_NO_DESTINATION */
} dgram_fault_t;

/* Embed it in the state that the callbacks need. They may reserve and post, but not poll. */
typedef struct dgram_channel_listener {
    void (*arrived)(struct dgram_channel_listener *listener, const dgram_arrival_t *arrival);
    void (*faulted)(struct dgram_channel_listener *listener, const dgram_fault_t *fault);
} dgram_channel_listener_t;

const dgram_channel_limits_t *dgram_channel_limits(const dgram_channel_t *channel);
const dgram_address_t *dgram_channel_address(const dgram_channel_t *channel);

/*
 * The buffer for the next post, or NULL if the channel has no send credit even after collecting its
 * send completions. It takes nothing, calls no listener, and gives the same buffer until a post.
 */
uint8_t *dgram_channel_reserve(dgram_channel_t *channel);

/*
 * Takes a credit and sends the reserved buffer, at the latest at the next flush. Failures come out
 * of dgram_channel_poll() as faults.
 */
void dgram_channel_post(dgram_channel_t *channel, dgram_destination_t destination, size_t length,
                        size_t packet_bytes);
void dgram_channel_flush(dgram_channel_t *channel);

/* Has arrivals carry timestamps from now on, if the provider can. It slows every packet a little.
 */
void dgram_channel_want_timestamps(dgram_channel_t *channel);

/* Whether a post has yet to complete, or a fault to be reported, so that polling must go on. */
bool dgram_channel_busy(const dgram_channel_t *channel);

/*
 * Reads one batch of completions and reposts its receives. Returns how many trains arrived.
 * More may be waiting even if that is 0: only dgram_channel_may_sleep() rules it out.
 */
size_t dgram_channel_poll(dgram_channel_t *channel, dgram_channel_listener_t *listener);

/* A descriptor to sleep on until a poll would find something, or -1. */
int dgram_channel_wait_fd(const dgram_channel_t *channel);

/* Call before each sleep on the descriptor. If it returns false, poll instead. */
bool dgram_channel_may_sleep(dgram_channel_t *channel);

/* Describes a fault in one line. `peer` names the rank and host, and may be NULL. */
void dgram_channel_describe_fault(const dgram_channel_t *channel, const dgram_fault_t *fault,
                                  const char *peer, dgram_text_t *line);

#endif
