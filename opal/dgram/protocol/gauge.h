/* SPDX-License-Identifier: BSD-3-Clause */

/* How fast a path delivers while it is busy. Start it as {0}. */
#ifndef DGRAM_GAUGE_H
#define DGRAM_GAUGE_H

#include "opal/dgram/util/units.h"

/* A smaller flight shows the round trip, not the rate. */
#define DGRAM_GAUGE_FLIGHT_MIN_BYTES (8 * DGRAM_KIB)

typedef struct dgram_gauge {
    uint32_t bytes_per_ms; /* 0 until it is measured */
    uint32_t bytes;
    dgram_time_t busy;
    dgram_time_t counted_to; /* the owner sets it when the path turns busy */
    dgram_time_t measured_at;
} dgram_gauge_t;

static inline void dgram_gauge_acked(dgram_gauge_t *gauge, uint32_t bytes, uint32_t in_flight,
                                     dgram_time_t now)
{
    if (in_flight >= DGRAM_GAUGE_FLIGHT_MIN_BYTES) {
        gauge->bytes += bytes;
        gauge->busy += now - gauge->counted_to;
    }
    gauge->counted_to = now;
    if (gauge->bytes < 256 * DGRAM_KIB && gauge->busy < 20 * DGRAM_MS) {
        return;
    }
    uint64_t sample =
        dgram_clamp(gauge->bytes * DGRAM_MS / dgram_max(gauge->busy, 1), 1, UINT32_MAX);
    uint64_t before = gauge->bytes_per_ms != 0 ? gauge->bytes_per_ms : sample;
    *gauge = (dgram_gauge_t){.bytes_per_ms = (uint32_t)((3 * before + sample) / 4),
                             .counted_to = now,
                             .measured_at = now};
}

#endif
