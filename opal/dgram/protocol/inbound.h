/* SPDX-License-Identifier: BSD-3-Clause */

/* The receiving half of a stream: turns payloads, in any order, into whole messages in order. */
#ifndef DGRAM_INBOUND_H
#define DGRAM_INBOUND_H

#include "opal/dgram/protocol/wire.h"
#include "opal/dgram/util/list.h"
#include "opal/dgram/util/pool.h"

typedef struct dgram_message {
    dgram_list_t link;
    struct dgram_peer *peer;
    uint32_t length;
    uint8_t tag;
    uint8_t stream;
    _Alignas(8) uint8_t bytes[];
} dgram_message_t;

/* released <= received <= granted. */
typedef struct dgram_inbound {
    uint64_t released;
    uint64_t received;
    uint64_t granted;
    dgram_message_t *partial;
    uint32_t filled; /* bytes of `partial`, or of `frame` while there is none */
    uint8_t frame[DGRAM_FRAME_HEADER_BYTES];
    dgram_list_t early; /* payloads beyond a gap, by offset */
    dgram_list_t *last_early;
    size_t early_bytes;
} dgram_inbound_t;

/* Where a stream's messages come from and go to. */
typedef struct dgram_inbound_context {
    dgram_pool_t *pool;
    dgram_list_t *inbox;
    struct dgram_peer *peer;
    dgram_stream_t stream;
} dgram_inbound_context_t;

typedef enum dgram_intake {
    DGRAM_INTAKE_NEW,
    DGRAM_INTAKE_DUPLICATE,
    DGRAM_INTAKE_REFUSED,   /* beyond the credit; it must not be acknowledged */
    DGRAM_INTAKE_MALFORMED, /* after these two, only clear is allowed */
    DGRAM_INTAKE_NO_MEMORY,
} dgram_intake_t;

void dgram_inbound_init(dgram_inbound_t *inbound);

dgram_intake_t dgram_inbound_take(dgram_inbound_t *inbound, const dgram_inbound_context_t *context,
                                  uint64_t offset, const uint8_t *bytes, size_t length);

/* Frees a message from the inbox, which returns its credit. */
void dgram_inbound_release(dgram_inbound_t *inbound, dgram_pool_t *pool, dgram_message_t *message);

/* Grants room for `share` held bytes, and for the oldest message. Returns it from `received` on. */
uint32_t dgram_inbound_grant(dgram_inbound_t *inbound, uint64_t share);

/* Whether a grant would more than double what the sender has left. */
bool dgram_inbound_owes_credit(const dgram_inbound_t *inbound, uint64_t share);

/* Frees all but the messages in the inbox. */
void dgram_inbound_clear(dgram_inbound_t *inbound, dgram_pool_t *pool);

#endif
