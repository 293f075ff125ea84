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

/* A peer that is reading empties its socket at least this often. */
#define SOCKET_TURNOVER (40 * DGRAM_US)

/* Waits for a core can add this much to a round trip unnoticed. */
#define HOST_DELAY_MAX (500 * DGRAM_US)

#define UNPROMPTED_MAX_BYTES (512 * DGRAM_KIB)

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

static uint64_t socket_cost(const dgram_channel_limits_t *limits, uint64_t bytes, uint64_t packets)
{
    return bytes + packets * (DGRAM_HEADER_BYTES + limits->packet_overhead);
}

dgram_time_t dgram_path_transit(const dgram_path_t *path)
{
    const dgram_rtt_t *rtt = &path->rtt;
    dgram_time_t queued = dgram_excess(dgram_rtt_lasting(rtt), HOST_DELAY_MAX);
    return path->seen & DGRAM_SEEN_TIMED_ACK ? dgram_max(rtt->least, queued) : 0;
}

/*
 * What is on its way takes no room in the socket, so a long path may carry its share many times
 * over while the peer is reading. If the peer stops, its socket overflows as any other queue does.
 */
static uint64_t socket_allowance(const dgram_path_t *path, dgram_time_t now)
{
    uint64_t bytes = dgram_min(path->socket_bytes * dgram_max(path->socket_shares, 1), UINT32_MAX);
    dgram_time_t transit = dgram_path_transit(path);
    bool reading = path->read_steadily &&
                   (path->socket_shares != 0 || now < path->receipts.newest_at + transit);
    return reading ? bytes * dgram_max(transit, SOCKET_TURNOVER) / SOCKET_TURNOVER : bytes;
}

dgram_time_t dgram_path_paced_at(const dgram_path_t *path)
{
    dgram_time_t pause =
        dgram_congestion_pause(&path->congestion, &path->rtt, dgram_path_payload_bytes(path));
    return dgram_max(path->congestion.paced_at, pause == 0 ? 0 : path->flight.last_sent_at + pause);
}

size_t dgram_path_admits(const dgram_path_t *path, const dgram_channel_limits_t *limits,
                         uint64_t wanted, dgram_time_t now)
{
    const dgram_flight_t *flight = &path->flight;
    uint64_t payload = dgram_path_payload_bytes(path);
    uint64_t packet_cost = socket_cost(limits, payload, 1);
    uint64_t socket_room = dgram_excess(socket_allowance(path, now),
                                        socket_cost(limits, flight->bytes, flight->packets));
    uint64_t window =
        dgram_share_is_sounding(&path->congestion.share) ? 0 : path->congestion.window;
    uint64_t room =
        dgram_min(dgram_excess(window, flight->bytes), socket_room / packet_cost * payload);
    bool ack_coming = flight->packets > path->unprompted_packets;
    if (flight->packets == 0) {
        room = now >= dgram_path_paced_at(path) ? dgram_max(room, payload) : 0;
    } else if (!ack_coming) {
        /* A window may have shrunk, and it takes a packet to ask for a prompt ACK. */
        room = dgram_max(room, payload);
    }
    if (wanted > payload) {
        wanted = dgram_min(
            wanted, dgram_congestion_burst(&path->congestion, &path->rtt, (uint32_t)payload, now));
    }
    if (wanted <= room) {
        return wanted;
    }
    /* A short train costs as much to send as a long one. */
    if (ack_coming && room < dgram_min(flight->bytes / 4, limits->train_bytes - payload)) {
        return 0;
    }
    /* A window that left as one train would idle the link while it waited for its one ACK. */
    return dgram_min(room / payload, window / 2 / payload + 1) * payload;
}

static bool window_needs_ack(const dgram_path_t *path, const dgram_channel_limits_t *limits,
                             dgram_time_t now)
{
    const dgram_flight_t *flight = &path->flight;
    uint64_t payload = dgram_path_payload_bytes(path);
    uint64_t window = dgram_excess(path->congestion.window, payload);
    uint64_t socket = dgram_excess(socket_allowance(path, now), socket_cost(limits, payload, 1));
    return path->unprompted_bytes >= UNPROMPTED_MAX_BYTES ||
           (flight->bytes >= window / 2 && path->unprompted_bytes >= window / 4) ||
           (socket_cost(limits, flight->bytes, flight->packets) >= socket / 2 &&
            socket_cost(limits, path->unprompted_bytes, path->unprompted_packets) >= socket / 4);
}

uint8_t dgram_path_train_sent(dgram_path_t *path, const dgram_channel_limits_t *limits,
                              size_t bytes, size_t packets, bool urgent, dgram_time_t now)
{
    if (path->flight.packets == packets) {
        path->gauge.counted_to = now;
    }
    dgram_congestion_sent(&path->congestion, &path->rtt, bytes, now);
    path->unprompted_bytes =
        (uint32_t)dgram_min(path->unprompted_bytes + bytes, path->flight.bytes);
    path->unprompted_packets =
        (uint32_t)dgram_min(path->unprompted_packets + packets, path->flight.packets);
    path->last_flags = now < path->alert_until ? DGRAM_FLAG_ACK_SOON : 0;
    dgram_share_t *share = &path->congestion.share;
    if (urgent || dgram_share_is_sounding(share) || window_needs_ack(path, limits, now)) {
        dgram_share_prompted(share, &path->rtt, path->unprompted_bytes, path->flight.bytes);
        path->last_flags = DGRAM_FLAG_ACK_NOW;
        path->unprompted_bytes = 0;
        path->unprompted_packets = 0;
    }
    return path->last_flags;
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
