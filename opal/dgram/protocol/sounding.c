/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/sounding.h"

#include "opal/dgram/protocol/gauge.h"

/* A path may fill what others leave of this much queue, which carries it over its hosts' pauses. */
#define FREE_QUEUE (2500 * DGRAM_US)
#define FREE_PERCENT_OF_DEPTH 70

/* This makes up for the soundings, and for the time that a flight spends below its window. */
#define MATCH_PERCENT 125

/* A sounding costs about a round trip. */
#define FLIGHTS_IN_COMPANY 16
#define FLIGHTS_ALONE 64
#define FLIGHTS_AFTER_FAILURE 4

/* With less, the path's rate could not be measured. */
#define CEILING_MIN_BYTES (2 * DGRAM_GAUGE_FLIGHT_MIN_BYTES)

#define DOUBTFUL_CUT_TO_PERCENT 75

static bool queue_is_long(const dgram_rtt_t *rtt)
{
    return dgram_rtt_is_sluggish(rtt) && dgram_rtt_is_queue(rtt, dgram_rtt_lasting_queueing(rtt));
}

static uint32_t ceiling_of(const dgram_sounding_t *sounding)
{
    return sounding->ceiling != 0 ? sounding->ceiling : UINT32_MAX;
}

void dgram_sounding_prompted(dgram_sounding_t *sounding, const dgram_rtt_t *rtt, uint32_t bytes,
                             uint32_t in_flight)
{
    if (dgram_sounding_is_under_way(sounding)) {
        return;
    }
    sounding->bytes_left = (uint32_t)dgram_excess(sounding->bytes_left, bytes);
    bool outdated = rtt->smoothed / 2 > sounding->round_trip;
    if ((sounding->bytes_left == 0 || outdated) && queue_is_long(rtt)) {
        sounding->phase = DGRAM_SOUNDING_DRAIN;
        sounding->loaded_bytes = in_flight;
    }
}

static void set_ceiling(dgram_sounding_t *sounding, const dgram_rtt_t *rtt, dgram_time_t depth)
{
    uint64_t flight = sounding->loaded_bytes;
    dgram_time_t theirs = rtt->latest;
    dgram_time_t ours = dgram_max(dgram_excess(sounding->round_trip, theirs), 1);
    dgram_time_t free_queue =
        depth == 0 ? FREE_QUEUE : dgram_min(FREE_QUEUE, depth * FREE_PERCENT_OF_DEPTH / 100);
    dgram_time_t allowed =
        dgram_max(theirs * MATCH_PERCENT / 100, dgram_excess(free_queue, dgram_rtt_queueing(rtt)));
    uint64_t ceiling = flight * allowed / ours;
    /* So small a difference may be jitter, and it takes several soundings to be believed. */
    if (ours < FREE_QUEUE) {
        uint64_t before = dgram_clamp(sounding->ceiling, flight, 2 * flight);
        ceiling = dgram_max(ceiling, before * DOUBTFUL_CUT_TO_PERCENT / 100);
    }
    sounding->ceiling = (uint32_t)dgram_clamp(ceiling, CEILING_MIN_BYTES, UINT32_MAX);
    sounding->round_trip = (uint32_t)(theirs + allowed);
}

static void end_sounding(dgram_sounding_t *sounding, uint64_t flights_to_next)
{
    uint64_t flight = dgram_min(sounding->loaded_bytes, ceiling_of(sounding));
    sounding->bytes_left = (uint32_t)dgram_min(flights_to_next * flight, UINT32_MAX);
    sounding->phase = DGRAM_SOUNDING_NONE;
}

void dgram_sounding_drained(dgram_sounding_t *sounding, const dgram_rtt_t *rtt, bool timed,
                            dgram_time_t depth)
{
    if (sounding->phase == DGRAM_SOUNDING_DRAIN) {
        sounding->round_trip = rtt->latest;
        sounding->phase = DGRAM_SOUNDING_LONE_PACKET;
    } else if (sounding->phase == DGRAM_SOUNDING_LONE_PACKET && timed) {
        set_ceiling(sounding, rtt, depth);
        bool alone = dgram_rtt_queueing(rtt) < DGRAM_RTT_NOISE;
        end_sounding(sounding, alone ? FLIGHTS_ALONE : FLIGHTS_IN_COMPANY);
    } else if (sounding->phase == DGRAM_SOUNDING_LONE_PACKET) {
        sounding->round_trip = rtt->smoothed;
        end_sounding(sounding, FLIGHTS_AFTER_FAILURE);
    }
}

uint32_t dgram_sounding_ceiling(const dgram_sounding_t *sounding, const dgram_rtt_t *rtt)
{
    return queue_is_long(rtt) ? ceiling_of(sounding) : UINT32_MAX;
}
