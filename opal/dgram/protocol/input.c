/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/input.h"

#include "opal/dgram/protocol/recovery.h"
#include "opal/dgram/protocol/routes.h"

typedef struct packet {
    dgram_node_t *node;
    dgram_lane_t lane;
    const dgram_address_t *source;
    dgram_time_t now;
    dgram_time_t arrived_at; /* 0 if it is not known */
    size_t length;
    dgram_header_t header;
    dgram_reader_t rest;
} packet_t;

/* A lost peer that still talks is told, once for each thing that it says. */
static bool turn_away(dgram_peer_t *peer, dgram_path_t *path)
{
    if (dgram_peer_lost(peer)) {
        path->farewells_owed = 1;
    }
    return peer->state != DGRAM_PEER_OPEN;
}

static void note_proof(dgram_peer_t *peer, dgram_path_t *path, uint8_t seen)
{
    bool was_proven = dgram_path_proven(path);
    path->seen |= seen;
    if (!was_proven && dgram_path_proven(path)) {
        path->attempts = 0;
        path->owed = 0;
        path->error = 0;
        dgram_routes_elect(peer);
    }
}

static uint8_t reply_flag(dgram_channel_kind_t channel)
{
    return channel == DGRAM_DATA_CHANNEL ? DGRAM_SEEN_DATA_REPLY : DGRAM_SEEN_PRIORITY_REPLY;
}

static void owe_reply(const packet_t *packet, dgram_path_t *path, const dgram_probe_t *probe)
{
    dgram_channel_kind_t channel = packet->lane.channel;
    /* The address that the peer knows itself by may be hidden behind a translation. */
    if (!(path->seen & reply_flag(channel))) {
        dgram_link_t *link = packet->node->link;
        const dgram_address_t *address = packet->source ? packet->source : &probe->address;
        path->destination[channel] = link->resolve(link, packet->lane.rail, address);
    }
    path->seen |= DGRAM_SEEN_PROBE;
    path->echo_time[channel] = packet->header.number;
    path->echo_bytes[channel] =
        (uint16_t)dgram_clamp(packet->length, path->echo_bytes[channel], UINT16_MAX);
}

static void take_reply(const packet_t *packet, dgram_peer_t *peer, dgram_path_t *path,
                       const dgram_probe_t *probe)
{
    if (path->rtt.least == 0) {
        uint32_t elapsed_us = (uint32_t)(packet->now / DGRAM_US) - packet->header.number;
        dgram_rtt_sample(&path->rtt, elapsed_us * DGRAM_US, packet->now);
    }
    uint8_t seen = reply_flag(packet->lane.channel);
    if (packet->lane.channel == DGRAM_DATA_CHANNEL) {
        uint16_t bytes_before = path->mtu.bytes;
        dgram_mtu_probe_answered(&path->mtu, probe->echoed_bytes);
        if (path->in_use && path->mtu.bytes != bytes_before) {
            dgram_routes_announce(peer);
        }
        seen = probe->echoed_bytes >= DGRAM_BASE_PACKET_BYTES ? seen : DGRAM_SEEN_TINY_REPLY;
    }
    bool first_contact = !peer->reachable || peer->data_sent_at == 0;
    note_proof(peer, path, seen);
    if (first_contact && dgram_path_proven(path)) {
        peer->quiet_since = packet->now;
    }
}

static bool take_probe(packet_t *packet)
{
    dgram_probe_t probe;
    if (!dgram_probe_read(&packet->rest, &probe)) {
        return false;
    }
    bool is_reply = packet->header.kind == DGRAM_PACKET_PROBE_REPLY;
    dgram_peer_t *peer = is_reply ? dgram_peer_find(packet->node, probe.key)
                                  : dgram_peer_get(packet->node, probe.key, probe.name);
    if (peer == NULL) {
        return false;
    }
    dgram_path_end_t remote = {.rail = packet->header.rail, .card = probe.card};
    dgram_path_t *path = dgram_routes_find(peer, packet->lane.rail, remote.rail);
    if (path == NULL && !is_reply) {
        path = dgram_routes_add(peer, packet->lane.rail, remote, probe.packet_bytes);
    }
    if (path == NULL) {
        return false;
    }
    peer->our_handle = probe.handle;
    if (!is_reply) {
        owe_reply(packet, path, &probe);
    }
    if (!turn_away(peer, path) && is_reply) {
        take_reply(packet, peer, path, &probe);
    }
    dgram_peer_wake_urgently(peer);
    return true;
}

static bool take_ack(packet_t *packet, dgram_peer_t *peer, dgram_path_t *path)
{
    dgram_ack_t ack;
    return dgram_ack_read(&packet->rest, &ack) &&
           dgram_recovery_take_ack(peer, path, &ack, packet->arrived_at, packet->now);
}

static bool take_payload(const packet_t *packet, dgram_peer_t *peer)
{
    dgram_node_t *node = packet->node;
    dgram_stream_t stream = packet->header.flags & DGRAM_FLAG_ONE_SIDED ? DGRAM_STREAM_ONE_SIDED
                                                                        : DGRAM_STREAM_MESSAGES;
    if (!dgram_peer_open_stream(peer, stream)) {
        return false;
    }
    dgram_inbound_t *inbound = &dgram_peer_stream(peer, stream)->inbound;
    dgram_inbound_context_t context = {&node->receive_pool, &node->inbox[stream], peer, stream};
    uint64_t offset = dgram_offset_expand(packet->header.offset, inbound->received);
    dgram_intake_t intake =
        dgram_inbound_take(inbound, &context, offset, packet->rest.next, packet->rest.left);
    if (intake == DGRAM_INTAKE_MALFORMED || intake == DGRAM_INTAKE_NO_MEMORY) {
        dgram_peer_end(peer, intake == DGRAM_INTAKE_MALFORMED ? DGRAM_PEER_MALFORMED
                                                              : DGRAM_PEER_NO_MEMORY);
    }
    if (intake != DGRAM_INTAKE_NEW && intake != DGRAM_INTAKE_DUPLICATE) {
        return false;
    }
    dgram_senders_note(&node->senders, &peer->sender, !(packet->header.flags & DGRAM_FLAG_LAST),
                       packet->now);
    node->counters.packets_received++;
    node->counters.packets_duplicate += intake == DGRAM_INTAKE_DUPLICATE;
    return true;
}

static bool take_data(packet_t *packet, dgram_peer_t *peer, dgram_path_t *path)
{
    uint8_t flags = packet->header.flags;
    if (packet->lane.channel != DGRAM_DATA_CHANNEL ||
        ((flags & DGRAM_FLAG_HAS_ACK) && !take_ack(packet, peer, path)) ||
        (packet->rest.left > 0 && !(flags & DGRAM_FLAG_FILLER) && !take_payload(packet, peer))) {
        return false;
    }
    /* The peer sends data only where its probes went there and back on both channels. */
    note_proof(peer, path, DGRAM_SEEN_PROOF);
    dgram_receipts_t *receipts = &path->receipts;
    if (dgram_receipts_record(receipts, &packet->node->send_pool, packet->header.number,
                              packet->arrived_at)) {
        dgram_path_alert(path, packet->now);
        packet->node->loss_seen = true;
        flags |= DGRAM_FLAG_ACK_NOW;
    }
    receipts->ack_at = dgram_min(receipts->ack_at, packet->now + dgram_ack_allowance(flags));
    return true;
}

static dgram_peer_state_t state_after(const dgram_header_t *farewell)
{
    if (farewell->kind == DGRAM_PACKET_GOODBYE) {
        return DGRAM_PEER_FINISHED;
    }
    return farewell->flags & DGRAM_FLAG_NO_MEMORY ? DGRAM_PEER_HAD_NO_MEMORY
                                                  : DGRAM_PEER_GAVE_US_UP;
}

static bool take_farewell(const packet_t *packet, dgram_peer_t *peer)
{
    if (peer->state == DGRAM_PEER_OPEN) {
        dgram_peer_end(peer, state_after(&packet->header));
    }
    return true;
}

static bool take_packet(packet_t *packet)
{
    const dgram_header_t *header = &packet->header;
    dgram_node_t *node = packet->node;
    if (!dgram_header_read(&packet->rest, &packet->header) ||
        header->key != node->config.contact.key) {
        return false;
    }
    if (header->kind == DGRAM_PACKET_PROBE || header->kind == DGRAM_PACKET_PROBE_REPLY) {
        return take_probe(packet);
    }
    if (header->handle >= node->peer_count) {
        return false;
    }
    dgram_peer_t *peer = node->peers[header->handle];
    if (header->kind == DGRAM_PACKET_GOODBYE || header->kind == DGRAM_PACKET_RESET) {
        return take_farewell(packet, peer);
    }
    dgram_path_t *path = dgram_routes_find(peer, packet->lane.rail, header->rail);
    if (path == NULL || peer->our_handle == DGRAM_HANDLES_MAX) {
        return false;
    }
    dgram_peer_wake_urgently(peer);
    if (turn_away(peer, path)) {
        return true;
    }
    return header->kind == DGRAM_PACKET_ACK ? take_ack(packet, peer, path)
                                            : take_data(packet, peer, path);
}

void dgram_input(dgram_node_t *node, dgram_lane_t lane, const dgram_arrival_t *arrival,
                 dgram_time_t arrived_at, dgram_time_t now)
{
    packet_t packet = {.node = node,
                       .lane = lane,
                       .source = arrival->source,
                       .now = now,
                       .arrived_at = arrived_at};
    dgram_punctuality_note(&node->punctuality, arrived_at, now);
    size_t done = 0;
    do {
        packet.length = dgram_min(arrival->length - done, dgram_max(arrival->packet_bytes, 1));
        packet.rest = (dgram_reader_t){.next = arrival->bytes + done, .left = packet.length};
        node->counters.packets_rejected += !take_packet(&packet);
        done += packet.length;
    } while (done < arrival->length);
    node->counters.held_bytes_peak =
        dgram_max(node->counters.held_bytes_peak, node->receive_pool.used_bytes);
}
