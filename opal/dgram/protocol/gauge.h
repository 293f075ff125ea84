/* SPDX-License-Identifier: BSD-3-Clause */

/* How fast a path delivers while it is busy. Start it as {0}. */
#ifndef DGRAM_GAUGE_H
#define DGRAM_GAUGE_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>

/* A smaller flight shows the round trip, not the rate. */
#define DGRAM_GAUGE_FLIGHT_MIN_BYTES (8 * DGRAM_KIB)

/* An older measurement is made again from scratch. */
#define DGRAM_GAUGE_LIFETIME (500 * DGRAM_MS)

typedef struct dgram_gauge {
    uint32_t bytes_per_ms; /* 0 until it is measured */
    uint32_t bytes;
    uint32_t past_bytes; /* fading sums of the earlier samples */
    uint32_t past_busy_us;
    uint32_t busy;
    uint32_t measured_at_ms;
    dgram_time_t counted_to; /* the owner sets it when the path turns busy */
} dgram_gauge_t;

static inline bool dgram_gauge_is_stale(const dgram_gauge_t *gauge, dgram_time_t now)
{
    uint32_t age_ms = (uint32_t)(now / DGRAM_MS) - gauge->measured_at_ms;
    return gauge->bytes_per_ms == 0 || age_ms * DGRAM_MS > DGRAM_GAUGE_LIFETIME;
}

static inline void dgram_gauge_acked(dgram_gauge_t *gauge, uint32_t bytes, uint32_t in_flight,
                                     dgram_time_t now)
{
    if (in_flight >= DGRAM_GAUGE_FLIGHT_MIN_BYTES) {
        gauge->bytes += bytes;
        gauge->busy = (uint32_t)dgram_min(gauge->busy + (now - gauge->counted_to), UINT32_MAX);
    }
    gauge->counted_to = now;
    if (gauge->bytes < 256 * DGRAM_KIB && gauge->busy < 20 * DGRAM_MS) {
        return;
    }
    /* Sums are smoothed, not rates: ACKs that are read together take no time at all. */
    uint64_t quarters_kept = dgram_gauge_is_stale(gauge, now) ? 0 : 3;
    uint64_t all_bytes = gauge->past_bytes * quarters_kept / 4 + gauge->bytes;
    uint64_t all_us = gauge->past_busy_us * quarters_kept / 4 + gauge->busy / DGRAM_US + 1;
    *gauge = (dgram_gauge_t){.bytes_per_ms = (uint32_t)dgram_clamp(
                                 all_bytes * (DGRAM_MS / DGRAM_US) / all_us, 1, UINT32_MAX),
                             .past_bytes = (uint32_t)all_bytes,
                             .past_busy_us = (uint32_t)dgram_min(all_us, UINT32_MAX),
                             .counted_to = now,
                             .measured_at_ms = (uint32_t)(now / DGRAM_MS)};
}

#endif
