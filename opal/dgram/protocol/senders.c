/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/senders.h"

#define EPOCH (50 * DGRAM_MS)

static void start_epoch(dgram_senders_t *senders, dgram_time_t now)
{
    senders->epoch_ends_at = now + EPOCH;
    senders->epoch++;
    senders->previous_count = senders->count;
    senders->count = 0;
    senders->hungry[senders->epoch % 2] = 0;
}

/* One that fell silent while hungry is forgotten after two epochs. */
static bool is_hungry(const dgram_senders_t *senders, const dgram_sender_t *sender)
{
    return sender->hungry && senders->epoch - sender->epoch < 2;
}

void dgram_senders_note(dgram_senders_t *senders, dgram_sender_t *sender, bool hungry,
                        dgram_time_t now)
{
    if (now >= senders->epoch_ends_at) {
        start_epoch(senders, now);
    }
    senders->count += sender->epoch != senders->epoch;
    senders->hungry[sender->epoch % 2] -= is_hungry(senders, sender);
    senders->hungry[senders->epoch % 2] += hungry;
    *sender = (dgram_sender_t){senders->epoch, hungry};
}

uint32_t dgram_senders_count(const dgram_senders_t *senders)
{
    return (uint32_t)dgram_max(dgram_max(senders->count, senders->previous_count), 1);
}

uint32_t dgram_senders_burst_shares(const dgram_senders_t *senders, const dgram_sender_t *sender)
{
    if (!is_hungry(senders, sender)) {
        return 0;
    }
    uint32_t hungry = senders->hungry[0] + senders->hungry[1];
    return (uint32_t)dgram_max(dgram_senders_count(senders) / hungry, 1);
}
