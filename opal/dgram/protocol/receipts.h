/* SPDX-License-Identifier: BSD-3-Clause */

/* Which packets have arrived on a path, and when they must be acknowledged. */
#ifndef DGRAM_RECEIPTS_H
#define DGRAM_RECEIPTS_H

#include "opal/dgram/protocol/wire.h"
#include "opal/dgram/util/pool.h"

typedef struct dgram_receipts {
    dgram_range_t newest; /* starts as the number before the first */
    dgram_range_t *older; /* newest first; NULL while there is no gap to report */
    uint8_t older_count;
    uint8_t reports_left;   /* until `older` is forgotten */
    dgram_time_t newest_at; /* 0 if it is not known */
    dgram_time_t ack_at;    /* DGRAM_NEVER if none is owed */
} dgram_receipts_t;

void dgram_receipts_init(dgram_receipts_t *receipts);

/* `arrived_at` is 0 if it is not known. Returns whether the packet opened or filled a gap. */
bool dgram_receipts_record(dgram_receipts_t *receipts, dgram_pool_t *pool, uint32_t number,
                           dgram_time_t arrived_at);

/* Fills in the delay and the ranges, after which no acknowledgement is owed. */
void dgram_receipts_report(dgram_receipts_t *receipts, dgram_pool_t *pool, dgram_ack_t *ack,
                           dgram_time_t now);

void dgram_receipts_forget_gaps(dgram_receipts_t *receipts, dgram_pool_t *pool);

#endif
