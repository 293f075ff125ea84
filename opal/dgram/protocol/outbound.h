/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The sending half of a stream: messages laid end to end, each behind a frame header, and kept
 * until they are acknowledged. Packets are cut from it anywhere, so small messages share a packet,
 * large ones are split, and what is lost can be resent in any size on any path.
 */
#ifndef DGRAM_OUTBOUND_H
#define DGRAM_OUTBOUND_H

#include "opal/dgram/protocol/wire.h"
#include "opal/dgram/util/list.h"
#include "opal/dgram/util/pool.h"

typedef struct dgram_outgoing {
    uint8_t tag;
    const uint8_t *head; /* always copied */
    size_t head_bytes;
    const uint8_t *body; /* copied or borrowed */
    size_t body_bytes;
} dgram_outgoing_t;

/* Embedded by whoever wants to learn that a message has left and its body is no longer needed. */
typedef struct dgram_send {
    dgram_list_t link;
    uint64_t end;
    bool dropped; /* its peer was lost first */
} dgram_send_t;

/* acked <= sent <= end, and sent <= limit. */
typedef struct dgram_outbound {
    uint64_t acked;
    uint64_t sent;
    uint64_t end;
    uint64_t limit;
    dgram_list_t spans;
    struct dgram_span *last_read;
    dgram_list_t copied;   /* sends that finish once sent */
    dgram_list_t borrowed; /* sends that finish once acknowledged */
} dgram_outbound_t;

void dgram_outbound_init(dgram_outbound_t *outbound);

/* `send` may be NULL if `copy` is set. After a failure, for want of memory, only clear is allowed.
 */
bool dgram_outbound_append(dgram_outbound_t *outbound, dgram_pool_t *pool,
                           const dgram_outgoing_t *message, bool copy, dgram_send_t *send);

/* The range lies between `acked` and `end`. */
void dgram_outbound_read(dgram_outbound_t *outbound, uint64_t offset, uint8_t *out, size_t length);

/* These two move the sends that they finish to `finished`. */
void dgram_outbound_mark_sent(dgram_outbound_t *outbound, uint64_t offset, dgram_list_t *finished);
void dgram_outbound_mark_acked(dgram_outbound_t *outbound, dgram_pool_t *pool, uint64_t offset,
                               dgram_list_t *finished);

/* Copies every borrowed body, which finishes its send. After a failure only clear is allowed. */
bool dgram_outbound_copy_borrowed(dgram_outbound_t *outbound, dgram_pool_t *pool,
                                  dgram_list_t *finished);

/* Forgets all data, and finishes every send. */
void dgram_outbound_clear(dgram_outbound_t *outbound, dgram_pool_t *pool, bool dropped,
                          dgram_list_t *finished);

static inline bool dgram_outbound_has_borrowed(const dgram_outbound_t *outbound)
{
    return !dgram_list_empty(&outbound->borrowed);
}

static inline uint64_t dgram_outbound_sendable(const dgram_outbound_t *outbound)
{
    return dgram_min(outbound->end, outbound->limit) - outbound->sent;
}

#endif
