/* SPDX-License-Identifier: BSD-3-Clause */

/* The wire format, laid out in docs/protocol.md. Readers check every length and range. */
#ifndef DGRAM_WIRE_H
#define DGRAM_WIRE_H

#include "opal/dgram/util/address.h"
#include "opal/dgram/util/bytes.h"
#include "opal/dgram/util/units.h"

#define DGRAM_WIRE_VERSION 3
#define DGRAM_HEADER_BYTES 24
#define DGRAM_FRAME_HEADER_BYTES 4
#define DGRAM_MESSAGE_MAX_BYTES (4 * DGRAM_MIB)
#define DGRAM_HANDLES_MAX (UINT32_C(1) << 24)

/* What IPv4 promises to carry whole: 576 bytes, less its header and UDP's. */
#define DGRAM_BASE_PACKET_BYTES 548

#define DGRAM_ACK_RANGES_MAX 24
#define DGRAM_ACK_MAX_BYTES (32 + 8 * DGRAM_ACK_RANGES_MAX)
#define DGRAM_ACK_SHARES_MAX 127
#define DGRAM_ACK_DELAY_UNKNOWN UINT16_MAX

/* Both counters start just short of their wrap on the wire, so that every job tests it. */
#define DGRAM_FIRST_PACKET (UINT32_MAX - 15)
#define DGRAM_FIRST_OFFSET ((UINT64_C(1) << 48) - 4 * DGRAM_KIB)

/* What a sender may assume before its first acknowledgement, and again after a pause. */
#define DGRAM_INITIAL_CREDIT_BYTES (64 * DGRAM_KIB)
#define DGRAM_INITIAL_SOCKET_BYTES (48 * DGRAM_KIB)

typedef enum dgram_stream {
    DGRAM_STREAM_MESSAGES,
    DGRAM_STREAM_ONE_SIDED,
    DGRAM_STREAMS
} dgram_stream_t;

typedef enum dgram_packet_kind {
    DGRAM_PACKET_DATA, /* numbered; with no payload it is a ping */
    DGRAM_PACKET_ACK,
    DGRAM_PACKET_PROBE,
    DGRAM_PACKET_PROBE_REPLY,
    DGRAM_PACKET_GOODBYE, /* the sender has finished, and needs nothing more */
    DGRAM_PACKET_RESET,   /* the sender has given the receiver up */
    DGRAM_PACKET_KINDS
} dgram_packet_kind_t;

enum {
    DGRAM_FLAG_ONE_SIDED = 1 << 0, /* the payload is of the second stream */
    DGRAM_FLAG_HAS_ACK = 1 << 1,
    DGRAM_FLAG_ACK_NOW = 1 << 2,
    DGRAM_FLAG_ACK_SOON = 1 << 3,
    DGRAM_FLAG_FILLER = 1 << 4,    /* the payload only measures the path */
    DGRAM_FLAG_NO_MEMORY = 1 << 5, /* the cause of a reset */
    DGRAM_FLAG_LAST = 1 << 6,      /* nothing more waits to be sent */
};

/* How long a receiver may wait for a reply to carry its acknowledgement. */
static inline dgram_time_t dgram_ack_allowance(unsigned flags)
{
    if (flags & DGRAM_FLAG_ACK_NOW) {
        return 0;
    }
    return flags & DGRAM_FLAG_ACK_SOON ? 25 * DGRAM_US : 4 * DGRAM_MS;
}

typedef struct dgram_header {
    dgram_packet_kind_t kind;
    uint8_t rail; /* the sender's */
    uint8_t flags;
    uint32_t handle; /* the sender, as the receiver asked to have it called */
    uint32_t number; /* of a data packet; in a probe, a time for the reply to echo */
    uint64_t key;    /* the receiver's */
    uint64_t offset; /* only the low 48 bits travel */
} dgram_header_t;

typedef struct dgram_range {
    uint32_t first;
    uint32_t last;
} dgram_range_t;

typedef struct dgram_ack {
    uint16_t delay_us; /* since the newest packet arrived */
    uint8_t range_count;
    uint32_t socket_bytes;
    uint8_t burst_shares; /* how many times that the other end may fill until its last packet */
    bool reads_steadily;  /* packets seldom wait in that socket */
    struct {
        uint64_t received; /* all before it has arrived; only the low 48 bits travel */
        uint32_t credit;   /* the sender's limit is received + credit */
    } stream[DGRAM_STREAMS];
    dgram_range_t range[DGRAM_ACK_RANGES_MAX]; /* newest first, with gaps between */
} dgram_ack_t;

/* The body of a probe and of its reply. */
typedef struct dgram_probe {
    uint64_t key; /* all but `echoed_bytes` describe the sender */
    uint64_t name;
    uint32_t handle; /* what the receiver is to call itself */
    uint16_t packet_bytes;
    uint16_t echoed_bytes; /* in a reply, the size of the probe */
    uint8_t card;
    dgram_address_t address;
} dgram_probe_t;

/* Packet numbers wrap, so they are compared by their distance. */
static inline bool dgram_number_before(uint32_t a, uint32_t b)
{
    return a - b > UINT32_MAX / 2;
}

/* The full offset nearest to `near` whose low bits are those from the wire. */
uint64_t dgram_offset_expand(uint64_t from_wire, uint64_t near);

uint8_t *dgram_header_write(uint8_t *out, const dgram_header_t *header);
uint8_t *dgram_ack_write(uint8_t *out, const dgram_ack_t *ack);
uint8_t *dgram_probe_write(uint8_t *out, const dgram_probe_t *probe);
uint8_t *dgram_address_write(uint8_t *out, const dgram_address_t *address);

bool dgram_header_read(dgram_reader_t *reader, dgram_header_t *header);
bool dgram_ack_read(dgram_reader_t *reader, dgram_ack_t *ack);
bool dgram_probe_read(dgram_reader_t *reader, dgram_probe_t *probe);
bool dgram_address_read(dgram_reader_t *reader, dgram_address_t *address);

#endif
