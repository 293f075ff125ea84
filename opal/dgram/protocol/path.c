/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A path is calm until it sees loss. While calm, ACKs wait up to 4 ms for a reply to carry
 * them, and tail probes wait longer still, so a clean link has no extra packets even when ranks
 * share cores. Once alert, both shrink to about a round trip.
 */
#include "opal/dgram/protocol/path.h"

#define ALERT_SPELL (5 * DGRAM_SECOND)
#define CALM_SLACK DGRAM_MS
#define LATENESS_MAX (20 * DGRAM_MS)
#define ALERT_SLACK (15 * DGRAM_US)

#define PROBE_INTERVAL (2 * DGRAM_MS)
#define RETRY_INTERVAL_MAX (200 * DGRAM_MS)
#define SPARE_RETRY_INTERVAL_MAX DGRAM_SECOND
#define ROUNDS_BEFORE_TINY_PROBES 4

#define STALL_TIME (100 * DGRAM_MS)
#define STALL_PINGS 3
#define PINGS_PER_DOUBLING_UNDER_LOSS 3U

/* Waits for a core can add this much to a round trip unnoticed. */
#define HOST_DELAY_MAX (500 * DGRAM_US)
#define LENGTH_TOLERANCE_DIVISOR 4

/* Loopback allows more, but a packet must stay small beside a window. Four make a train. */
#define PACKET_MAX_BYTES 16352

void dgram_path_init(dgram_path_t *path, dgram_path_end_t local, dgram_path_end_t remote,
                     size_t packet_bytes)
{
    *path = (dgram_path_t){.local = local,
                           .remote = remote,
                           .destination = {DGRAM_NO_DESTINATION, DGRAM_NO_DESTINATION},
                           .socket_bytes = DGRAM_INITIAL_SOCKET_BYTES};
    dgram_flight_init(&path->flight);
    dgram_receipts_init(&path->receipts);
    dgram_congestion_init(&path->congestion);
    dgram_mtu_init(&path->mtu, dgram_min(packet_bytes, PACKET_MAX_BYTES));
}

dgram_time_t dgram_path_transit(const dgram_path_t *path)
{
    const dgram_rtt_t *rtt = &path->rtt;
    /* A queue holds every packet alike, where a host that loses its core holds a few for long. */
    dgram_time_t doubt = HOST_DELAY_MAX + 2 * (dgram_time_t)rtt->deviation;
    dgram_time_t queued = dgram_excess(dgram_rtt_lasting(rtt), doubt);
    return dgram_max(path->seen & DGRAM_SEEN_LENGTH ? rtt->least : 0, queued);
}

/* A probe's round trip may be mostly the peer's delay, and a train's the time that it takes to
 * send. */
void dgram_path_sample(dgram_path_t *path, dgram_time_t round_trip, bool lone, dgram_time_t now)
{
    dgram_time_t least = path->rtt.least;
    if (lone && round_trip <= least + least / LENGTH_TOLERANCE_DIVISOR) {
        path->seen |= DGRAM_SEEN_LENGTH;
    } else if (round_trip < least - least / LENGTH_TOLERANCE_DIVISOR) {
        path->seen &= (uint8_t)~DGRAM_SEEN_LENGTH;
    }
    dgram_rtt_sample(&path->rtt, round_trip, now);
}

dgram_time_t dgram_path_paced_at(const dgram_path_t *path)
{
    dgram_time_t pause =
        dgram_congestion_pause(&path->congestion, &path->rtt, dgram_path_payload_bytes(path));
    return dgram_max(path->congestion.paced_at, pause == 0 ? 0 : path->flight.last_sent_at + pause);
}

dgram_time_t dgram_path_patience(const dgram_path_t *path, dgram_time_t now)
{
    return path->rtt.smoothed + 4 * (dgram_time_t)path->rtt.deviation +
           (now < path->alert_until ? ALERT_SLACK : CALM_SLACK + 2 * (dgram_time_t)path->lateness);
}

dgram_time_t dgram_path_retry_at(const dgram_path_t *path, bool spare, dgram_time_t now)
{
    if (!dgram_path_proven(path)) {
        dgram_time_t ceiling = spare ? SPARE_RETRY_INTERVAL_MAX : RETRY_INTERVAL_MAX;
        return path->attempt_at + dgram_backoff(PROBE_INTERVAL, path->attempts, ceiling);
    }
    if (!dgram_path_expects_answer(path) || (path->owed & DGRAM_OWED_PING)) {
        return DGRAM_NEVER;
    }
    dgram_time_t wait = dgram_path_patience(path, now) + dgram_ack_allowance(path->last_flags);
    /*
     * The first repeat is not put off: one lost ping says little. Under heavy loss most pings go
     * unanswered, and doubling at each would spend nearly all of the time in the longest waits.
     */
    unsigned doublings = now < path->alert_until ? path->attempts / PINGS_PER_DOUBLING_UNDER_LOSS
                                                 : (unsigned)dgram_excess(path->attempts, 1);
    return path->flight.last_sent_at + dgram_backoff(wait, doublings, RETRY_INTERVAL_MAX);
}

static uint8_t probes_needed(const dgram_path_t *path)
{
    uint8_t owed = path->seen & DGRAM_SEEN_PRIORITY_REPLY ? 0 : DGRAM_OWED_PRIORITY_PROBE;
    if (path->seen & DGRAM_SEEN_DATA_REPLY) {
        return owed;
    }
    /* A tiny probe proves nothing, but its reply tells the user what is wrong. */
    if (path->attempts >= ROUNDS_BEFORE_TINY_PROBES && !(path->seen & DGRAM_SEEN_TINY_REPLY)) {
        owed |= DGRAM_OWED_TINY_PROBE;
    }
    return owed | DGRAM_OWED_DATA_PROBE;
}

void dgram_path_retry(dgram_path_t *path, dgram_time_t now)
{
    if (!dgram_path_proven(path)) {
        path->owed |= probes_needed(path);
        path->attempt_at = now;
    } else {
        path->owed |= DGRAM_OWED_PING;
        if (path->attempts == 0) {
            path->attempt_at = now;
        }
        path->stalled |= path->attempts >= STALL_PINGS && now - path->attempt_at >= STALL_TIME;
    }
    path->attempts = (uint8_t)dgram_min(path->attempts + 1U, UINT8_MAX);
}

void dgram_path_note_wait(dgram_path_t *path, dgram_time_t wait)
{
    dgram_time_t expected = path->rtt.smoothed + dgram_ack_allowance(path->last_flags);
    dgram_time_t lateness = dgram_min(dgram_excess(wait, expected), LATENESS_MAX);
    path->lateness = (uint32_t)((3 * (dgram_time_t)path->lateness + lateness) / 4);
}

void dgram_path_alert(dgram_path_t *path, dgram_time_t now)
{
    path->alert_until = now + ALERT_SPELL;
}
