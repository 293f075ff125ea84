/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/admission.h"

/* A peer that is reading empties its socket at least this often. */
#define SOCKET_TURNOVER (40 * DGRAM_US)

#define UNPROMPTED_MAX_BYTES (512 * DGRAM_KIB)

static uint64_t socket_cost(const dgram_channel_limits_t *limits, uint64_t bytes, uint64_t packets)
{
    return bytes + packets * (DGRAM_HEADER_BYTES + limits->packet_overhead);
}

/*
 * What is on its way takes no room in the socket, so a long path may carry its share many times
 * over while the peer is reading. If the peer stops, its socket overflows as any other queue does.
 */
static uint64_t socket_allowance(const dgram_path_t *path, dgram_time_t now)
{
    uint64_t bytes = dgram_min(path->socket_bytes * dgram_max(path->burst_shares, 1), UINT32_MAX);
    dgram_time_t transit = dgram_path_transit(path);
    bool reading = path->read_steadily &&
                   (path->burst_shares != 0 || now < path->receipts.newest_at + transit);
    return reading ? bytes * dgram_max(transit, SOCKET_TURNOVER) / SOCKET_TURNOVER : bytes;
}

static uint64_t window_now(const dgram_path_t *path)
{
    return dgram_sounding_is_under_way(&path->congestion.sounding) ? 0 : path->congestion.window;
}

static bool prompt_ack_is_coming(const dgram_path_t *path)
{
    return path->flight.packets > path->unprompted_packets;
}

static uint64_t room_for_payload(const dgram_path_t *path, const dgram_channel_limits_t *limits,
                                 dgram_time_t now)
{
    const dgram_flight_t *flight = &path->flight;
    if (flight->packets == 0 && now < dgram_path_paced_at(path)) {
        return 0;
    }
    uint64_t payload = dgram_path_payload_bytes(path);
    uint64_t socket_room = dgram_excess(socket_allowance(path, now),
                                        socket_cost(limits, flight->bytes, flight->packets));
    uint64_t room = dgram_min(dgram_excess(window_now(path), flight->bytes),
                              socket_room / socket_cost(limits, payload, 1) * payload);
    /* However far a window has shrunk, it takes a packet to ask for a prompt ACK. */
    return prompt_ack_is_coming(path) ? room : dgram_max(room, payload);
}

size_t dgram_admission_bytes(const dgram_path_t *path, const dgram_channel_limits_t *limits,
                             uint64_t wanted, dgram_time_t now)
{
    uint32_t payload = dgram_path_payload_bytes(path);
    uint64_t room = room_for_payload(path, limits, now);
    if (wanted > payload) {
        wanted =
            dgram_min(wanted, dgram_congestion_burst(&path->congestion, &path->rtt, payload, now));
    }
    if (wanted <= room) {
        return wanted;
    }
    /* A short train costs as much to send as a long one. */
    if (prompt_ack_is_coming(path) &&
        room < dgram_min(path->flight.bytes / 4, limits->train_bytes - payload)) {
        return 0;
    }
    /* A window that left as one train would idle the link while it waited for its one ACK. */
    return dgram_min(room / payload, window_now(path) / 2 / payload + 1) * payload;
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

uint8_t dgram_admission_train_sent(dgram_path_t *path, const dgram_channel_limits_t *limits,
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
    dgram_sounding_t *sounding = &path->congestion.sounding;
    if (urgent || dgram_sounding_is_under_way(sounding) || window_needs_ack(path, limits, now)) {
        dgram_sounding_prompted(sounding, &path->rtt, path->unprompted_bytes, path->flight.bytes);
        path->last_flags = DGRAM_FLAG_ACK_NOW;
        path->unprompted_bytes = 0;
        path->unprompted_packets = 0;
    }
    return path->last_flags;
}
