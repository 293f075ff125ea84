/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/mtu.h"

#define TRIES_PER_SIZE 4
#define BLACK_HOLE_LOSSES 6

/* Chance loss can end a search too low, and a path can widen, so it is repeated, ever less often.
 */
#define SEARCH_PAUSE (100 * DGRAM_MS)
#define SEARCH_PAUSE_MAX (60 * DGRAM_SECOND)

void dgram_mtu_init(dgram_mtu_t *mtu, size_t ceiling)
{
    uint16_t top = (uint16_t)dgram_clamp(ceiling, DGRAM_BASE_PACKET_BYTES, UINT16_MAX);
    *mtu = (dgram_mtu_t){.bytes = DGRAM_BASE_PACKET_BYTES, .limit = top, .ceiling = top};
}

static uint16_t size_on_trial(const dgram_mtu_t *mtu)
{
    return mtu->limit == mtu->ceiling ? mtu->ceiling
                                      : (uint16_t)((mtu->bytes + mtu->limit + 1) / 2);
}

uint16_t dgram_mtu_next_probe(dgram_mtu_t *mtu, dgram_time_t patience, dgram_time_t now)
{
    if (!dgram_mtu_probe_due(mtu, now)) {
        return 0;
    }
    if (mtu->tries == TRIES_PER_SIZE) {
        mtu->limit = (uint16_t)(size_on_trial(mtu) - 1);
        mtu->tries = 0;
    }
    if (mtu->limit <= mtu->bytes) {
        mtu->limit = mtu->ceiling;
        mtu->probe_at = now + dgram_backoff(SEARCH_PAUSE, mtu->searches, SEARCH_PAUSE_MAX);
        mtu->searches = (uint8_t)dgram_min(mtu->searches + 1U, UINT8_MAX);
        return 0;
    }
    mtu->tries++;
    mtu->probe_at = now + patience;
    return size_on_trial(mtu);
}

void dgram_mtu_probe_answered(dgram_mtu_t *mtu, uint16_t bytes)
{
    if (bytes <= mtu->bytes || bytes > mtu->ceiling) {
        return;
    }
    if (bytes > mtu->limit) {
        mtu->limit = mtu->ceiling; /* the reply was only slow */
    }
    mtu->bytes = bytes;
    mtu->tries = 0;
    mtu->probe_at = 0;
}

void dgram_mtu_packet_acked(dgram_mtu_t *mtu, uint16_t bytes)
{
    if (bytes >= mtu->lost_bytes) {
        mtu->losses = 0;
    }
}

bool dgram_mtu_packet_lost(dgram_mtu_t *mtu, uint16_t bytes)
{
    if (bytes <= DGRAM_BASE_PACKET_BYTES || bytes > mtu->bytes) {
        return false;
    }
    mtu->lost_bytes = mtu->losses == 0 ? bytes : (uint16_t)dgram_max(mtu->lost_bytes, bytes);
    if (++mtu->losses < BLACK_HOLE_LOSSES) {
        return false;
    }
    dgram_mtu_init(mtu, mtu->ceiling);
    return true;
}
