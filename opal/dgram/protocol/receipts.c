/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packet numbers are never reused, so a gap never closes unless its packet was merely late. Old
 * ranges are therefore forgotten once they have been reported a few times. Forgetting is always
 * safe: at worst the sender resends data, which the stream then drops.
 */
#include "opal/dgram/protocol/receipts.h"

#define OLDER_MAX (DGRAM_ACK_RANGES_MAX - 1)
#define OLDER_BYTES (OLDER_MAX * sizeof(dgram_range_t))
#define REPORTS_PER_GAP 4

/* Keeps every range well inside half of the number space. */
#define AGE_MAX (UINT32_C(1) << 24)

void dgram_receipts_init(dgram_receipts_t *receipts)
{
    *receipts = (dgram_receipts_t){.newest = {DGRAM_FIRST_PACKET - 1, DGRAM_FIRST_PACKET - 1},
                                   .ack_at = DGRAM_NEVER};
}

void dgram_receipts_forget_gaps(dgram_receipts_t *receipts, dgram_pool_t *pool)
{
    if (receipts->older != NULL) {
        dgram_pool_put(pool, receipts->older, OLDER_BYTES);
        receipts->older = NULL;
        receipts->older_count = 0;
    }
}

static void insert_older(dgram_receipts_t *receipts, dgram_pool_t *pool, unsigned index,
                         dgram_range_t range)
{
    if (receipts->older == NULL) {
        receipts->older = dgram_pool_get(pool, OLDER_BYTES);
    }
    if (receipts->older == NULL || index == OLDER_MAX) {
        return;
    }
    receipts->older_count = (uint8_t)dgram_min(receipts->older_count + 1U, OLDER_MAX);
    memmove(&receipts->older[index + 1], &receipts->older[index],
            (receipts->older_count - 1U - index) * sizeof range);
    receipts->older[index] = range;
}

static void remove_older(dgram_receipts_t *receipts, unsigned index)
{
    receipts->older_count--;
    memmove(&receipts->older[index], &receipts->older[index + 1],
            (receipts->older_count - index) * sizeof(dgram_range_t));
}

static void record_late(dgram_receipts_t *receipts, dgram_pool_t *pool, uint32_t number)
{
    dgram_range_t *above = &receipts->newest;
    unsigned index = 0;
    while (index < receipts->older_count &&
           !dgram_number_before(receipts->older[index].last, number)) {
        above = &receipts->older[index++];
    }
    if (!dgram_number_before(number, above->first)) {
        return;
    }
    bool joins_above = number + 1 == above->first;
    bool joins_below = index < receipts->older_count && receipts->older[index].last + 1 == number;
    if (joins_above && joins_below) {
        above->first = receipts->older[index].first;
        remove_older(receipts, index);
    } else if (joins_above) {
        above->first = number;
    } else if (joins_below) {
        receipts->older[index].last = number;
    } else {
        insert_older(receipts, pool, index, (dgram_range_t){number, number});
    }
}

bool dgram_receipts_record(dgram_receipts_t *receipts, dgram_pool_t *pool, uint32_t number,
                           dgram_time_t arrived_at)
{
    if (number == receipts->newest.last + 1) {
        receipts->newest.last = number;
        receipts->newest_at = arrived_at;
        return false;
    }
    if (dgram_number_before(receipts->newest.last, number)) {
        insert_older(receipts, pool, 0, receipts->newest);
        receipts->newest = (dgram_range_t){number, number};
        receipts->newest_at = arrived_at;
    } else {
        record_late(receipts, pool, number);
    }
    receipts->reports_left = REPORTS_PER_GAP;
    return true;
}

static void add_range(dgram_ack_t *ack, dgram_range_t range, uint32_t newest)
{
    if (newest - range.last <= AGE_MAX) {
        range.first = newest - (uint32_t)dgram_min(newest - range.first, AGE_MAX);
        ack->range[ack->range_count++] = range;
    }
}

void dgram_receipts_report(dgram_receipts_t *receipts, dgram_pool_t *pool, dgram_ack_t *ack,
                           dgram_time_t now)
{
    ack->delay_us =
        (uint16_t)dgram_min((now - receipts->newest_at) / DGRAM_US, DGRAM_ACK_DELAY_UNKNOWN);
    ack->range_count = 0;
    add_range(ack, receipts->newest, receipts->newest.last);
    receipts->newest = ack->range[0];
    for (unsigned i = 0; i < receipts->older_count; i++) {
        add_range(ack, receipts->older[i], receipts->newest.last);
    }
    if (receipts->older != NULL && --receipts->reports_left == 0) {
        dgram_receipts_forget_gaps(receipts, pool);
    }
    receipts->ack_at = DGRAM_NEVER;
}
