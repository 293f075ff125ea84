/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/congestion.h"

#define INITIAL_WINDOW_BYTES (24 * DGRAM_KIB)
#define WINDOW_MIN_BYTES 128
#define WINDOW_MAX_BYTES (16 * DGRAM_MIB)

/* Hosts add this much on their own, as when a train waits for the kernel to split the last. */
#define QUEUEING_NOISE (200 * DGRAM_US)

/* Room above the flight lets an exchange of large messages do without prompt ACKs. */
#define HEADROOM 3

#define SLOW_START_QUEUEING (2 * DGRAM_MS)

#define CUT_TO_PERCENT 60
#define LARGE_CUT_TO_PERCENT 70
#define YIELD_TO_PERCENT 75
#define YIELD_AT_PERCENT 50
#define DEEP_QUEUE_FACTOR 8
#define SHORT_ROUND_TRIP (100 * DGRAM_US)
#define YIELDS_IN_VAIN 7
#define COMPETING_SPELL (2 * DGRAM_SECOND)
#define CROWDED_SPELL (100 * DGRAM_MS)

/*
 * Yielding risks mistaking jitter for a queue. It is worth that where overflows would be frequent,
 * as a small window's are, or where the queue is so long that filling it would starve other flows.
 */
#define SMALL_WINDOW_BYTES (128 * DGRAM_KIB)
#define LONG_QUEUE (3 * DGRAM_MS)

#define PACE_PERCENT 125
#define BURSTS_PER_WINDOW 8
#define BURST_MIN_PACKETS 8

#define CLEAR_LINK_GROWTH_DIVISOR 16
#define RANDOM_LOSS_WEIGHT 2

/* Chance seldom takes this many in a row. */
#define OVERFLOW_PACKETS 4

void dgram_congestion_init(dgram_congestion_t *congestion)
{
    *congestion = (dgram_congestion_t){.window = INITIAL_WINDOW_BYTES, .slow_start = true};
}

static bool is_queue(const dgram_rtt_t *rtt, dgram_time_t delay)
{
    return delay > dgram_max(QUEUEING_NOISE, rtt->least / 2);
}

/* Only a queue that holds far more than the links do can be half emptied without idling them. */
static bool queue_is_deep(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    return congestion->overflow_delay >
           DEEP_QUEUE_FACTOR * dgram_excess(rtt->least, SHORT_ROUND_TRIP);
}

static void resize(dgram_congestion_t *congestion, uint64_t window)
{
    congestion->window = (uint32_t)dgram_clamp(window, WINDOW_MIN_BYTES, WINDOW_MAX_BYTES);
}

static void cut(dgram_congestion_t *congestion, unsigned to_percent, dgram_time_t now)
{
    resize(congestion, (uint64_t)congestion->window * to_percent / 100);
    congestion->cut_at = now;
}

static void yield(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, dgram_time_t now)
{
    if (now - congestion->cut_at < rtt->latest) {
        return;
    }
    if (congestion->yields++ == 0) {
        congestion->window_before_yields = congestion->window;
    }
    cut(congestion, YIELD_TO_PERCENT, now);
    if (congestion->yields == YIELDS_IN_VAIN) {
        congestion->window = congestion->window_before_yields;
        congestion->competing_until = now + COMPETING_SPELL;
    }
}

static uint64_t growth(const dgram_congestion_t *congestion, bool queued, uint64_t bytes,
                       uint64_t packet_bytes)
{
    if (congestion->slow_start) {
        return bytes;
    }
    uint64_t per_round_trip = dgram_min(packet_bytes, congestion->window / 2);
    uint64_t additive = per_round_trip * bytes / dgram_max(congestion->window, bytes);
    return queued ? additive : additive + bytes / CLEAR_LINK_GROWTH_DIVISOR;
}

void dgram_congestion_acked(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, uint32_t bytes,
                            uint32_t in_flight, uint32_t packet_bytes, dgram_time_t now)
{
    dgram_time_t queueing = dgram_rtt_queueing(rtt);
    bool queued = is_queue(rtt, queueing);
    /* A window that is not being filled has not been tested, and fills no queue. */
    bool filled = HEADROOM * (uint64_t)in_flight >= congestion->window;
    if (filled && queued && queue_is_deep(congestion, rtt) && now >= congestion->competing_until &&
        queueing > (uint64_t)congestion->overflow_delay * YIELD_AT_PERCENT / 100) {
        yield(congestion, rtt, now);
        return;
    }
    congestion->yields = 0;
    congestion->slow_start &=
        dgram_rtt_lasting_queueing(rtt) < dgram_max(SLOW_START_QUEUEING, rtt->least);
    /* Small messages never fill one, and their losses would wear it down to a pause. */
    if (filled || congestion->window < HEADROOM * packet_bytes) {
        resize(congestion, congestion->window + growth(congestion, queued, bytes, packet_bytes));
    }
}

void dgram_congestion_lost(dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                           const dgram_run_t *run, dgram_time_t now)
{
    uint32_t bytes = run->length;
    congestion->slow_start = false;
    if (run->sent_at < congestion->cut_at) {
        return;
    }
    dgram_time_t queueing = dgram_rtt_queueing(rtt);
    bool queued = is_queue(rtt, queueing);
    bool small = congestion->window <= SMALL_WINDOW_BYTES;
    if (queued && (small || dgram_rtt_lasting_queueing(rtt) > LONG_QUEUE)) {
        congestion->overflow_delay = (uint32_t)queueing;
    }
    if (queued || run->packets >= OVERFLOW_PACKETS ||
        RANDOM_LOSS_WEIGHT * (uint64_t)bytes >= congestion->window / 2) {
        cut(congestion, small ? CUT_TO_PERCENT : LARGE_CUT_TO_PERCENT, now);
    } else {
        resize(congestion, congestion->window - RANDOM_LOSS_WEIGHT * bytes);
    }
}

/* Pacing delays a message, which is no use until some queue has overflowed. */
static bool paced(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    return congestion->cut_at != 0 && dgram_rtt_is_long(rtt);
}

uint64_t dgram_congestion_burst(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                                uint32_t packet_bytes, dgram_time_t now)
{
    if (!paced(congestion, rtt)) {
        return UINT64_MAX;
    }
    uint64_t packets = congestion->window / BURSTS_PER_WINDOW / packet_bytes;
    return now < congestion->paced_at ? 0 : dgram_max(packets, BURST_MIN_PACKETS) * packet_bytes;
}

void dgram_congestion_sent(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, size_t bytes,
                           dgram_time_t now)
{
    if (paced(congestion, rtt)) {
        dgram_time_t spell = rtt->smoothed * bytes * 100 / PACE_PERCENT / congestion->window;
        /* A train that is late, by up to its own spell, does not put off the next. */
        congestion->paced_at = dgram_max(congestion->paced_at + spell, now);
    }
}

dgram_time_t dgram_congestion_pause(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                                    uint32_t packet_bytes)
{
    if (congestion->window >= packet_bytes) {
        return 0;
    }
    return (dgram_time_t)rtt->smoothed * packet_bytes / congestion->window;
}

/*
 * The last of several senders to finish has grown into the room that the others left, and in a
 * collective all start again together. And senders that compete fill the queue, which makes others
 * compete, so that verdict must not outlast the transfer.
 */
void dgram_congestion_rest(dgram_congestion_t *congestion, dgram_time_t now)
{
    congestion->competing_until = 0;
    congestion->yields = 0;
    if (congestion->window_before_yields != 0 && now - congestion->cut_at < CROWDED_SPELL) {
        uint64_t share = (uint64_t)congestion->window_before_yields * CUT_TO_PERCENT / 100;
        resize(congestion, dgram_min(congestion->window, share));
    }
}
