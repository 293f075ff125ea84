/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/recovery.h"

#include "opal/dgram/protocol/routes.h"

static uint64_t received_offset(const dgram_peer_t *peer, const dgram_ack_t *ack, unsigned stream)
{
    return dgram_offset_expand(ack->stream[stream].received,
                               dgram_peer_view(peer, stream)->outbound.acked);
}

static bool ack_is_possible(const dgram_peer_t *peer, const dgram_path_t *path,
                            const dgram_ack_t *ack)
{
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        if (received_offset(peer, ack, stream) > dgram_peer_view(peer, stream)->outbound.sent) {
            return false;
        }
    }
    return ack->range_count == 0 ||
           path->flight.next_number - 1 - ack->range[0].last <= UINT32_MAX / 4;
}

/* Returns whether any stream moved on. */
static bool advance_streams(dgram_peer_t *peer, const dgram_ack_t *ack)
{
    dgram_node_t *node = peer->node;
    bool advanced = false;
    for (unsigned stream = 0; stream < dgram_peer_open_streams(peer); stream++) {
        dgram_outbound_t *outbound = &dgram_peer_stream(peer, stream)->outbound;
        uint64_t received = received_offset(peer, ack, stream);
        if (received + ack->stream[stream].credit > outbound->limit) {
            /* An idle stream's credit lapses and is renewed by every ACK, which is no news. */
            if (outbound->limit < outbound->end) {
                peer->credit_requests = 0;
            }
            outbound->limit = received + ack->stream[stream].credit;
        }
        if (received > outbound->acked) {
            dgram_outbound_mark_acked(outbound, &node->send_pool, received,
                                      &node->finished[stream]);
            advanced = true;
        }
    }
    return advanced;
}

static bool arrived_anyway(const dgram_peer_t *peer, const dgram_run_t *run)
{
    return run->stream != DGRAM_STREAM_FILLER &&
           run->offset + run->length <= dgram_peer_view(peer, run->stream)->outbound.acked;
}

static void take_losses(dgram_peer_t *peer, dgram_path_t *path, dgram_verdict_t *verdict,
                        dgram_time_t now)
{
    dgram_node_t *node = peer->node;
    uint16_t largest = 0;
    dgram_flight_detect_loss(&path->flight, &path->rtt, now, verdict);
    DGRAM_LIST_FOREACH (link, &verdict->lost) {
        dgram_run_t *run = dgram_run_of(link);
        if (arrived_anyway(peer, run)) {
            dgram_run_free(run, &node->send_pool);
            continue;
        }
        node->counters.fast_retransmits++;
        dgram_path_alert(path, now);
        node->loss_seen = true;
        dgram_congestion_lost(&path->congestion, &path->rtt, run, now);
        largest = (uint16_t)dgram_max(largest, run->packet_bytes);
    }
    dgram_list_move_all(&peer->resends, &verdict->lost);
    if (dgram_mtu_packet_lost(&path->mtu, largest)) {
        node->counters.mtu_black_holes++;
        dgram_routes_announce(peer);
    }
}

/* False if the ACK does not tell it. */
static bool sample_round_trip(dgram_path_t *path, const dgram_ack_t *ack, dgram_time_t sent_at,
                              bool lone, dgram_time_t arrived_at)
{
    dgram_time_t held = ack->delay_us * DGRAM_US;
    if (sent_at == 0 || ack->delay_us == DGRAM_ACK_DELAY_UNKNOWN || arrived_at <= sent_at + held) {
        return false;
    }
    dgram_path_sample(path, arrived_at - sent_at - held, lone, arrived_at);
    return true;
}

static void path_answered(dgram_peer_t *peer, dgram_path_t *path, const dgram_ack_t *ack)
{
    path->socket_bytes = ack->socket_bytes;
    /* A grant may have crossed the last packet of its burst. */
    path->burst_shares = dgram_peer_backlog(peer) > 0 ? ack->burst_shares : 0;
    path->read_steadily = ack->reads_steadily;
    path->attempts = 0;
    path->error = 0;
    if (path->stalled) {
        path->stalled = false;
        dgram_routes_elect(peer);
    }
}

/* `in_flight` is from before the acknowledgement. */
static void take_arrivals(const dgram_peer_t *peer, dgram_path_t *path,
                          const dgram_verdict_t *verdict, uint32_t in_flight, dgram_time_t now)
{
    if (verdict->lost_turned_up) {
        dgram_congestion_undo_loss(&path->congestion);
    }
    if (verdict->acked_bytes > 0) {
        dgram_path_note_wait(path, now - dgram_min(peer->data_sent_at, now));
        dgram_congestion_acked(&path->congestion, &path->rtt, verdict->acked_bytes, in_flight,
                               dgram_path_payload_bytes(path), now);
        dgram_gauge_acked(&path->gauge, verdict->acked_bytes, in_flight, now);
        dgram_mtu_packet_acked(&path->mtu, verdict->acked_packet_bytes);
    }
}

static void rest_paths(dgram_peer_t *peer, dgram_time_t now)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_congestion_rest(&dgram_path_of(link)->congestion, now);
    }
}

static bool all_sent_data_acked(const dgram_peer_t *peer)
{
    return peer->messages.outbound.acked == peer->messages.outbound.sent &&
           peer->one_sided->outbound.acked == peer->one_sided->outbound.sent;
}

bool dgram_recovery_take_ack(dgram_peer_t *peer, dgram_path_t *path, const dgram_ack_t *ack,
                             dgram_time_t arrived_at, dgram_time_t now)
{
    if (!ack_is_possible(peer, path, ack)) {
        return false;
    }
    dgram_verdict_t verdict;
    dgram_verdict_init(&verdict);
    uint32_t in_flight = path->flight.bytes;
    bool lone = path->flight.packets <= 1;
    uint32_t largest_before = path->flight.largest_acked;
    bool advanced = advance_streams(peer, ack);
    dgram_flight_acknowledge(&path->flight, &peer->node->send_pool, ack, &verdict);
    bool answered = path->flight.largest_acked != largest_before;
    bool timed = answered && sample_round_trip(path, ack, verdict.newest_sent_at, lone, arrived_at);
    if (answered) {
        path_answered(peer, path, ack);
    }
    take_arrivals(peer, path, &verdict, in_flight, now);
    take_losses(peer, path, &verdict, now);
    if (advanced && !dgram_peer_has_data(peer)) {
        rest_paths(peer, now);
    } else if (answered && path->flight.packets == 0) {
        dgram_sounding_drained(&path->congestion.sounding, &path->rtt, timed,
                               path->congestion.overflow_delay);
    }
    /* Answered pings are no sign of life while the data behind them never arrives. */
    if (advanced || verdict.acked_stream_data || (answered && all_sent_data_acked(peer))) {
        peer->quiet_since = now;
    }
    return true;
}

void dgram_recovery_expire(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    dgram_verdict_t verdict;
    dgram_verdict_init(&verdict);
    take_losses(peer, path, &verdict, now);
}
