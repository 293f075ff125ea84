/* SPDX-License-Identifier: BSD-3-Clause */

/* A path's round-trip time, in nanoseconds, smoothed as in RFC 6298. Start it as {0}. */
#ifndef DGRAM_RTT_H
#define DGRAM_RTT_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>

/*
 * A route can get longer, and its old least round trip would then look like a queue. Only a pause
 * renews it: under load, a standing queue would pass for the route.
 */
#define DGRAM_RTT_PAUSE_SECONDS 10

/* On a longer round trip, a packet's growth in each takes too long to even out shares. */
#define DGRAM_RTT_SLUGGISH DGRAM_MS

/* It takes more than a few trains to fill such a path. */
#define DGRAM_RTT_LONG (150 * DGRAM_US)

/* Hosts add this much on their own, as when a train waits for the kernel to split the last. */
#define DGRAM_RTT_NOISE (200 * DGRAM_US)

typedef struct dgram_rtt {
    uint32_t least;
    uint32_t latest;
    uint32_t smoothed;
    uint32_t deviation;
    uint32_t sampled_at_second;
} dgram_rtt_t;

static inline void dgram_rtt_sample(dgram_rtt_t *rtt, dgram_time_t sample, dgram_time_t now)
{
    sample = dgram_clamp(sample, DGRAM_US, DGRAM_SECOND);
    uint32_t value = (uint32_t)sample;
    uint32_t second = (uint32_t)(now / DGRAM_SECOND);
    if (rtt->least == 0) {
        *rtt = (dgram_rtt_t){value, value, value, value / 2, second};
        return;
    }
    dgram_time_t error = dgram_max(sample, rtt->smoothed) - dgram_min(sample, rtt->smoothed);
    rtt->deviation = (uint32_t)((3 * (dgram_time_t)rtt->deviation + error) / 4);
    rtt->smoothed = (uint32_t)((7 * (dgram_time_t)rtt->smoothed + sample) / 8);
    bool paused = second - rtt->sampled_at_second > DGRAM_RTT_PAUSE_SECONDS;
    rtt->least = paused ? value : (uint32_t)dgram_min(rtt->least, value);
    rtt->sampled_at_second = second;
    rtt->latest = value;
}

static inline bool dgram_rtt_is_long(const dgram_rtt_t *rtt)
{
    return rtt->least >= DGRAM_RTT_LONG;
}

/* Time that packets now spend in queues. */
static inline dgram_time_t dgram_rtt_queueing(const dgram_rtt_t *rtt)
{
    return rtt->latest - rtt->least;
}

/* The round trip now, but not raised by one late ACK. */
static inline dgram_time_t dgram_rtt_lasting(const dgram_rtt_t *rtt)
{
    return dgram_min(rtt->latest, rtt->smoothed);
}

static inline dgram_time_t dgram_rtt_lasting_queueing(const dgram_rtt_t *rtt)
{
    return dgram_excess(dgram_rtt_lasting(rtt), rtt->least);
}

static inline bool dgram_rtt_is_sluggish(const dgram_rtt_t *rtt)
{
    return dgram_rtt_lasting(rtt) > DGRAM_RTT_SLUGGISH;
}

/* Whether so much queueing is more than the path's own variation. */
static inline bool dgram_rtt_is_queue(const dgram_rtt_t *rtt, dgram_time_t queueing)
{
    return queueing > dgram_max(DGRAM_RTT_NOISE, rtt->least / 3);
}

#endif
