/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/control.h"

#define MTU_PATIENCE_MIN (2 * DGRAM_MS)

dgram_header_t dgram_control_header(const dgram_peer_t *peer, const dgram_path_t *path,
                                    dgram_packet_kind_t kind)
{
    return (dgram_header_t){.kind = kind,
                            .rail = path->local.rail,
                            .handle = peer->our_handle % DGRAM_HANDLES_MAX,
                            .key = peer->key};
}

uint8_t *dgram_control_reserve(const dgram_peer_t *peer, const dgram_path_t *path,
                               dgram_channel_kind_t channel)
{
    dgram_link_t *link = peer->node->link;
    return link->reserve(link, (dgram_lane_t){path->local.rail, channel});
}

/* What has no address to go to is as good as lost. */
void dgram_control_post(const dgram_peer_t *peer, const dgram_path_t *path,
                        dgram_channel_kind_t channel, size_t length, size_t packet_bytes)
{
    dgram_link_t *link = peer->node->link;
    if (path->destination[channel] != DGRAM_NO_DESTINATION) {
        link->post(link, (dgram_lane_t){path->local.rail, channel}, path->destination[channel],
                   length, packet_bytes);
    }
}

uint8_t *dgram_control_write_ack(uint8_t *out, dgram_peer_t *peer, dgram_path_t *path,
                                 dgram_time_t now)
{
    dgram_node_t *node = peer->node;
    dgram_ack_t ack;
    dgram_receipts_report(&path->receipts, &node->send_pool, &ack, now);
    ack.socket_bytes = dgram_node_socket_share(node, path->local.rail);
    ack.burst_shares = (uint8_t)dgram_min(dgram_senders_burst_shares(&node->senders, &peer->sender),
                                          DGRAM_ACK_SHARES_MAX);
    ack.reads_steadily = dgram_punctuality_is_steady(&node->punctuality);
    uint64_t share = dgram_node_held_share(node);
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        ack.stream[stream].received = dgram_peer_view(peer, stream)->inbound.received;
        ack.stream[stream].credit =
            stream < dgram_peer_open_streams(peer)
                ? dgram_inbound_grant(&dgram_peer_stream(peer, stream)->inbound, share)
                : DGRAM_INITIAL_CREDIT_BYTES;
    }
    return dgram_ack_write(out, &ack);
}

/* One packet being written. `start` is NULL if the channel had no credit. */
typedef struct draft {
    dgram_peer_t *peer;
    dgram_path_t *path;
    dgram_channel_kind_t channel;
    uint8_t *start;
} draft_t;

static draft_t begin(dgram_peer_t *peer, dgram_path_t *path, dgram_channel_kind_t channel)
{
    return (draft_t){peer, path, channel, dgram_control_reserve(peer, path, channel)};
}

static void finish(const draft_t *draft, const uint8_t *end)
{
    size_t length = (size_t)(end - draft->start);
    dgram_control_post(draft->peer, draft->path, draft->channel, length, length);
}

static uint8_t *write_probe(const draft_t *draft, dgram_packet_kind_t kind, uint32_t time,
                            uint16_t echoed_bytes)
{
    const dgram_node_config_t *config = &draft->peer->node->config;
    const dgram_contact_rail_t *rail = &config->contact.rail[draft->path->local.rail];
    dgram_header_t header = dgram_control_header(draft->peer, draft->path, kind);
    header.number = time;
    dgram_probe_t probe = {.key = config->contact.key,
                           .name = config->name,
                           .handle = draft->peer->handle,
                           .packet_bytes = rail->packet_bytes,
                           .echoed_bytes = echoed_bytes,
                           .card = rail->traits.card,
                           .address = rail->address[draft->channel]};
    return dgram_probe_write(dgram_header_write(draft->start, &header), &probe);
}

static void finish_probe(const draft_t *draft, size_t padded_bytes, dgram_time_t now)
{
    uint8_t *end = write_probe(draft, DGRAM_PACKET_PROBE, (uint32_t)(now / DGRAM_US), 0);
    /* An interface may allow less than even the base size. Its paths are then never proven. */
    uint16_t most = draft->peer->node->config.contact.rail[draft->path->local.rail].packet_bytes;
    size_t padding = dgram_excess(dgram_min(padded_bytes, most), (size_t)(end - draft->start));
    memset(end, 0, padding);
    finish(draft, end + padding);
    draft->peer->node->counters.probes_sent++;
    draft->peer->node->prompted_at = now;
}

void dgram_control_probe_mtu(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    if (!dgram_mtu_probe_due(&path->mtu, now)) {
        return;
    }
    draft_t draft = begin(peer, path, DGRAM_DATA_CHANNEL);
    dgram_time_t patience = dgram_max(dgram_path_patience(path, now), MTU_PATIENCE_MIN);
    uint16_t bytes = draft.start != NULL ? dgram_mtu_next_probe(&path->mtu, patience, now) : 0;
    if (bytes != 0) {
        finish_probe(&draft, bytes, now);
    }
}

static bool send_probe(dgram_peer_t *peer, dgram_path_t *path, uint8_t which, dgram_time_t now)
{
    if (!(path->owed & which)) {
        return true;
    }
    /* With the full size tried beside the first probe, one round trip usually settles all. */
    if (which == DGRAM_OWED_DATA_PROBE && path->attempts == 1) {
        dgram_control_probe_mtu(peer, path, now);
    }
    draft_t draft =
        begin(peer, path,
              which == DGRAM_OWED_PRIORITY_PROBE ? DGRAM_PRIORITY_CHANNEL : DGRAM_DATA_CHANNEL);
    if (draft.start == NULL) {
        return false;
    }
    finish_probe(&draft, which == DGRAM_OWED_DATA_PROBE ? DGRAM_BASE_PACKET_BYTES : 0, now);
    path->owed &= (uint8_t)~which;
    return true;
}

static bool send_reply(dgram_peer_t *peer, dgram_path_t *path, dgram_channel_kind_t channel)
{
    if (path->echo_bytes[channel] == 0) {
        return true;
    }
    draft_t draft = begin(peer, path, channel);
    if (draft.start == NULL) {
        return false;
    }
    finish(&draft, write_probe(&draft, DGRAM_PACKET_PROBE_REPLY, path->echo_time[channel],
                               path->echo_bytes[channel]));
    path->echo_bytes[channel] = 0;
    return true;
}

/*
 * A tail probe is a ping, not a resend: its ACK shows exactly what is missing, and a peer that is
 * merely slow is never sent the same data twice.
 */
static bool send_ping(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    if (!(path->owed & DGRAM_OWED_PING)) {
        return true;
    }
    draft_t draft = begin(peer, path, DGRAM_DATA_CHANNEL);
    if (draft.start == NULL) {
        return false;
    }
    dgram_header_t header = dgram_control_header(peer, path, DGRAM_PACKET_DATA);
    header.number = path->flight.next_number;
    header.flags = DGRAM_FLAG_ACK_NOW | DGRAM_FLAG_HAS_ACK;
    finish(&draft,
           dgram_control_write_ack(dgram_header_write(draft.start, &header), peer, path, now));
    dgram_flight_add_ping(&path->flight, now);
    path->last_flags = DGRAM_FLAG_ACK_NOW;
    path->owed &= (uint8_t)~DGRAM_OWED_PING;
    peer->node->counters.pings_sent++;
    peer->node->prompted_at = now;
    return true;
}

static bool send_ack(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    if (path->receipts.ack_at > now) {
        return true;
    }
    draft_t draft = begin(peer, path, DGRAM_PRIORITY_CHANNEL);
    if (draft.start == NULL) {
        peer->node->counters.acks_deferred++;
        return false;
    }
    dgram_header_t header = dgram_control_header(peer, path, DGRAM_PACKET_ACK);
    finish(&draft,
           dgram_control_write_ack(dgram_header_write(draft.start, &header), peer, path, now));
    peer->node->counters.acks_sent++;
    return true;
}

static bool send_farewells(dgram_peer_t *peer, dgram_path_t *path)
{
    dgram_packet_kind_t kind = dgram_peer_lost(peer) ? DGRAM_PACKET_RESET : DGRAM_PACKET_GOODBYE;
    for (; path->farewells_owed > 0 && peer->our_handle != DGRAM_HANDLES_MAX;
         path->farewells_owed--) {
        draft_t draft = begin(peer, path, DGRAM_PRIORITY_CHANNEL);
        if (draft.start == NULL) {
            return false;
        }
        dgram_header_t header = dgram_control_header(peer, path, kind);
        /* The peer may end the job before we can say why. */
        header.flags = peer->state == DGRAM_PEER_NO_MEMORY ? DGRAM_FLAG_NO_MEMORY : 0;
        finish(&draft, dgram_header_write(draft.start, &header));
    }
    return true;
}

/* Each packet is tried whatever became of the others: the channels' credits are separate. */
static bool send_on_path(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    bool done = send_reply(peer, path, DGRAM_DATA_CHANNEL);
    done &= send_reply(peer, path, DGRAM_PRIORITY_CHANNEL);
    if (path->owed != 0) {
        done &= send_probe(peer, path, DGRAM_OWED_DATA_PROBE, now);
        done &= send_probe(peer, path, DGRAM_OWED_PRIORITY_PROBE, now);
        done &= send_probe(peer, path, DGRAM_OWED_TINY_PROBE, now);
        done &= send_ping(peer, path, now);
    }
    return send_ack(peer, path, now) && done;
}

static void owe_credit(dgram_peer_t *peer)
{
    uint64_t share = dgram_node_held_share(peer->node);
    if (peer->favourite != NULL && (dgram_inbound_owes_credit(&peer->messages.inbound, share) ||
                                    dgram_inbound_owes_credit(&peer->one_sided->inbound, share))) {
        peer->favourite->receipts.ack_at = 0;
    }
}

bool dgram_control_send(dgram_peer_t *peer, dgram_time_t now)
{
    bool open = peer->state == DGRAM_PEER_OPEN;
    bool done = true;
    if (open) {
        owe_credit(peer);
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        done &= !open || send_on_path(peer, dgram_path_of(link), now);
        done &= send_farewells(peer, dgram_path_of(link));
    }
    return done;
}
