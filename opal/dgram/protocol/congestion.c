/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/congestion.h"

#define INITIAL_WINDOW_BYTES (24 * DGRAM_KIB)
#define WINDOW_MIN_BYTES 128
#define WINDOW_MAX_BYTES (16 * DGRAM_MIB)

/* Room above the flight lets an exchange of large messages do without prompt ACKs. */
#define HEADROOM 3

/* Together these take about as much of a link as TCP does. */
#define CUT_TO_PERCENT 70
#define GROWTH_PERCENT_OF_PACKET 75

/* Slow start has doubled the window by the time that it hears of a loss. */
#define SLOW_START_CUT_TO_PERCENT 50

#define YIELD_TO_PERCENT 75
#define YIELD_AT_PERCENT 50
#define YIELDS_IN_VAIN 7
#define COMPETING_OVERFLOWS 32
#define CROWDED_SPELL (100 * DGRAM_MS)
#define CROWDED_REST_TO_PERCENT 60

/*
 * Yielding risks mistaking jitter, or a steady neighbour, for our own queue. It is worth that only
 * where overflows are frequent.
 */
#define SMALL_WINDOW_BYTES (96 * DGRAM_KIB)

#define CATCH_UP_DIVISOR 4
#define CATCH_UP_CUTS 8

#define PACE_PERCENT 125
#define BURSTS_PER_WINDOW 8
#define BURST_MIN_PACKETS 8

#define CLEAR_LINK_GROWTH_DIVISOR 16
#define RANDOM_LOSS_WEIGHT 2

/* Chance seldom takes this many in a row. */
#define OVERFLOW_PACKETS 4

void dgram_congestion_init(dgram_congestion_t *congestion)
{
    *congestion = (dgram_congestion_t){
        .window = INITIAL_WINDOW_BYTES, .catching_up = CATCH_UP_CUTS, .slow_start = true};
}

static bool is_queued(const dgram_rtt_t *rtt)
{
    return dgram_rtt_is_queue(rtt, dgram_rtt_queueing(rtt));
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

static bool must_yield(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    return congestion->yielding && congestion->competing == 0 &&
           congestion->window <= SMALL_WINDOW_BYTES && is_queued(rtt) &&
           dgram_rtt_queueing(rtt) > (uint64_t)congestion->overflow_delay * YIELD_AT_PERCENT / 100;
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
    congestion->cut_for_loss = false;
    if (congestion->yields == YIELDS_IN_VAIN) {
        congestion->window = congestion->window_before_yields;
        congestion->competing = COMPETING_OVERFLOWS;
        congestion->catching_up = CATCH_UP_CUTS;
    }
}

static uint64_t growth(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt, uint64_t bytes,
                       uint64_t packet_bytes, dgram_time_t now)
{
    if (congestion->slow_start) {
        return bytes;
    }
    if (congestion->catching_up > 0 && dgram_rtt_is_sluggish(rtt) &&
        now - congestion->cut_at > rtt->latest) {
        return bytes / CATCH_UP_DIVISOR;
    }
    uint64_t per_round_trip =
        dgram_min(packet_bytes * GROWTH_PERCENT_OF_PACKET / 100, congestion->window / 2);
    uint64_t additive = per_round_trip * bytes / dgram_max(congestion->window, bytes);
    return is_queued(rtt) ? additive : additive + bytes / CLEAR_LINK_GROWTH_DIVISOR;
}

static void keep_to_ceiling(dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    uint32_t ceiling = dgram_sounding_ceiling(&congestion->sounding, rtt);
    if (congestion->window > ceiling) {
        congestion->window = ceiling;
        congestion->slow_start = false;
        congestion->catching_up = CATCH_UP_CUTS;
    }
}

void dgram_congestion_acked(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, uint32_t bytes,
                            uint32_t in_flight, uint32_t packet_bytes, dgram_time_t now)
{
    if (dgram_sounding_is_under_way(&congestion->sounding)) {
        return;
    }
    /* A window that is not being filled has not been tested, and fills no queue. */
    bool filled = HEADROOM * (uint64_t)in_flight >= congestion->window;
    if (filled && must_yield(congestion, rtt)) {
        yield(congestion, rtt, now);
        return;
    }
    congestion->yields = 0;
    /* Small messages never fill one, and their losses would wear it down to a pause. */
    if (filled || congestion->window < HEADROOM * packet_bytes) {
        resize(congestion, congestion->window + growth(congestion, rtt, bytes, packet_bytes, now));
    }
    keep_to_ceiling(congestion, rtt);
}

static void note_overflow(dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    congestion->overflow_delay = (uint32_t)dgram_rtt_queueing(rtt);
    /* A queue that holds far less than the links do cannot be half emptied without idling them. */
    congestion->yielding =
        congestion->window <= SMALL_WINDOW_BYTES && congestion->overflow_delay > rtt->least / 2;
    congestion->competing = (uint8_t)dgram_excess(congestion->competing, 1);
}

static unsigned loss_cut_to_percent(const dgram_congestion_t *congestion)
{
    return congestion->cut_in_slow_start ? SLOW_START_CUT_TO_PERCENT : CUT_TO_PERCENT;
}

void dgram_congestion_lost(dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                           const dgram_run_t *run, dgram_time_t now)
{
    if (run->sent_at < congestion->cut_at) {
        return;
    }
    uint64_t cost = RANDOM_LOSS_WEIGHT * (uint64_t)run->length;
    if (is_queued(rtt)) {
        note_overflow(congestion, rtt);
    } else if (run->packets < OVERFLOW_PACKETS && cost < congestion->window / 2) {
        resize(congestion, congestion->window - cost);
        congestion->cut_for_loss = false;
        return;
    }
    congestion->catching_up = (uint8_t)dgram_excess(congestion->catching_up, 1);
    congestion->cut_for_loss = true;
    congestion->cut_in_slow_start = congestion->slow_start;
    congestion->slow_start = false;
    cut(congestion, loss_cut_to_percent(congestion), now);
}

void dgram_congestion_undo_loss(dgram_congestion_t *congestion)
{
    if (congestion->cut_for_loss) {
        resize(congestion, (uint64_t)congestion->window * 100 / loss_cut_to_percent(congestion));
        congestion->slow_start = congestion->cut_in_slow_start;
        congestion->cut_for_loss = false;
        congestion->overflow_delay = 0;
        congestion->yielding = false;
    }
}

/* Pacing delays a message, which is no use until some queue has overflowed. */
static bool paced(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt)
{
    return congestion->cut_at != 0 && (dgram_rtt_is_long(rtt) || dgram_rtt_is_sluggish(rtt));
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
    congestion->competing = 0;
    congestion->yields = 0;
    dgram_sounding_rest(&congestion->sounding);
    if (congestion->window_before_yields != 0 && now - congestion->cut_at < CROWDED_SPELL) {
        uint64_t restart =
            (uint64_t)congestion->window_before_yields * CROWDED_REST_TO_PERCENT / 100;
        resize(congestion, dgram_min(congestion->window, restart));
    }
}
