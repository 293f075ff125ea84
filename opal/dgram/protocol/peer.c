/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/peer.h"

#include <search.h>
#include <stdlib.h>

/* A copy lets a send finish without waiting a round trip, but it costs time and memory. */
#define ALWAYS_COPY_BYTES 256
#define QUEUED_COPY_MAX_BYTES (8 * DGRAM_KIB)
#define COPY_MAX_BYTES (132 * DGRAM_KIB)
#define COPY_BUDGET_PER_STREAM_BYTES DGRAM_MIB
#define COPY_BUDGET_BYTES (16 * DGRAM_MIB)

/* ob1 has three fragments of a message unfinished at a time, which would not fill a long path. */
#define FAR_COPY_MAX_BYTES (260 * DGRAM_KIB)
#define FAR_COPY_UNSENT_BYTES (3 * FAR_COPY_MAX_BYTES)

/* No train is longer, so nothing needs to count resends beyond this. */
#define RESEND_BACKLOG_ENOUGH_BYTES (256 * DGRAM_KIB)

#define FAREWELLS_ON_LOSS 3

static int compare_keys(const void *left, const void *right)
{
    const uint64_t *a = left;
    const uint64_t *b = right;
    return (*a > *b) - (*a < *b);
}

/* The table doubles whenever its length reaches a power of two. */
static bool make_room_for_peer(dgram_node_t *node)
{
    uint32_t count = node->peer_count;
    if ((count & (count - 1)) != 0) {
        return true;
    }
    size_t capacity = dgram_max(2 * (size_t)count, 1);
    dgram_peer_t **peers = capacity <= DGRAM_HANDLES_MAX
                               ? reallocarray(node->peers, capacity, sizeof(dgram_peer_t *))
                               : NULL;
    if (peers == NULL) {
        return false;
    }
    node->peers = peers;
    return dgram_timers_reserve(&node->timers, capacity);
}

static void init_peer(dgram_peer_t *peer, dgram_node_t *node, uint64_t key, uint64_t name)
{
    *peer = (dgram_peer_t){.key = key,
                           .name = name,
                           .node = node,
                           .handle = node->peer_count,
                           .our_handle = DGRAM_HANDLES_MAX,
                           .timer.deadline = DGRAM_NEVER,
                           .one_sided = &node->unused_stream};
    dgram_list_init(&peer->paths);
    dgram_list_init(&peer->queue_link);
    dgram_list_init(&peer->lost_link);
    dgram_list_init(&peer->resends);
    dgram_duplex_init(&peer->messages);
}

dgram_peer_t *dgram_peer_find(const dgram_node_t *node, uint64_t key)
{
    dgram_peer_t *const *found = tfind(&key, &node->peers_by_key, compare_keys);
    return found != NULL ? *found : NULL;
}

dgram_peer_t *dgram_peer_get(dgram_node_t *node, uint64_t key, uint64_t name)
{
    dgram_peer_t *peer = dgram_peer_find(node, key);
    if (peer != NULL) {
        return peer;
    }
    peer = make_room_for_peer(node) ? malloc(sizeof *peer) : NULL;
    if (peer == NULL) {
        return NULL;
    }
    init_peer(peer, node, key, name);
    if (tsearch(peer, &node->peers_by_key, compare_keys) == NULL) {
        free(peer);
        return NULL;
    }
    node->peers[node->peer_count++] = peer;
    return peer;
}

/* Another host's loopback rails, which come last, are of no use if it has any others. */
static bool keep_contact(dgram_peer_t *peer, dgram_contact_t *contact, bool same_host)
{
    while (!same_host && contact->rail_count > 1 && !contact->rail[0].traits.loopback &&
           contact->rail[contact->rail_count - 1].traits.loopback) {
        contact->rail_count--;
    }
    uint8_t bytes[DGRAM_CONTACT_MAX_BYTES];
    size_t length = dgram_contact_write(bytes, contact);
    peer->contact = malloc(length);
    if (peer->contact == NULL) {
        return false;
    }
    memcpy(peer->contact, bytes, length);
    peer->contact_bytes = (uint16_t)length;
    peer->same_host = same_host;
    return true;
}

dgram_peer_t *dgram_peer_introduce(dgram_node_t *node, uint64_t name, const uint8_t *contact,
                                   size_t contact_bytes, bool same_host)
{
    dgram_contact_t parsed;
    if (contact_bytes > DGRAM_CONTACT_MAX_BYTES ||
        !dgram_contact_read(contact, contact_bytes, &parsed)) {
        return NULL;
    }
    dgram_peer_t *peer = dgram_peer_get(node, parsed.key, name);
    if (peer == NULL || peer->contact != NULL) {
        return peer;
    }
    return keep_contact(peer, &parsed, same_host) ? peer : NULL;
}

void dgram_peer_wake(dgram_peer_t *peer)
{
    if (dgram_list_empty(&peer->queue_link)) {
        dgram_list_append(&peer->node->ready, &peer->queue_link);
        peer->urgent = false;
    }
}

void dgram_peer_wake_urgently(dgram_peer_t *peer)
{
    if (dgram_list_empty(&peer->queue_link) || !peer->urgent) {
        dgram_list_remove(&peer->queue_link);
        dgram_list_append(&peer->node->urgent, &peer->queue_link);
        peer->urgent = true;
    }
}

bool dgram_peer_open_stream(dgram_peer_t *peer, dgram_stream_t stream)
{
    if (stream < dgram_peer_open_streams(peer)) {
        return true;
    }
    dgram_duplex_t *opened = malloc(sizeof *opened);
    if (opened == NULL) {
        dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
        return false;
    }
    dgram_duplex_init(opened);
    peer->one_sided = opened;
    return true;
}

static bool is_far(const dgram_peer_t *peer)
{
    return peer->favourite != NULL && dgram_path_transit(peer->favourite) >= DGRAM_RTT_LONG;
}

static bool copy_pays(const dgram_peer_t *peer, const dgram_outbound_t *outbound, size_t body_bytes)
{
    uint64_t unsent = outbound->end - outbound->sent;
    if (is_far(peer)) {
        return body_bytes <= FAR_COPY_MAX_BYTES && unsent < FAR_COPY_UNSENT_BYTES;
    }
    /* A message that is queued behind unsent ones is not from a sender that waits for each. */
    return body_bytes <= (unsent == 0 ? COPY_MAX_BYTES : QUEUED_COPY_MAX_BYTES) &&
           outbound->end - outbound->acked < COPY_BUDGET_PER_STREAM_BYTES;
}

bool dgram_peer_would_copy(const dgram_peer_t *peer, dgram_stream_t stream, size_t body_bytes)
{
    return body_bytes <= ALWAYS_COPY_BYTES ||
           (peer->node->send_pool.used_bytes < COPY_BUDGET_BYTES &&
            copy_pays(peer, &dgram_peer_view(peer, stream)->outbound, body_bytes));
}

void dgram_peer_send(dgram_peer_t *peer, dgram_stream_t stream, const dgram_outgoing_t *message,
                     dgram_send_t *send)
{
    dgram_node_t *node = peer->node;
    if (peer->state == DGRAM_PEER_FINISHED) {
        dgram_peer_end(peer, DGRAM_PEER_GONE);
    }
    if (dgram_peer_lost(peer) || !dgram_peer_open_stream(peer, stream)) {
        if (send != NULL) {
            *send = (dgram_send_t){.dropped = true};
            dgram_list_append(&node->finished[stream], &send->link);
        }
        return;
    }
    bool copy = send == NULL || dgram_peer_would_copy(peer, stream, message->body_bytes);
    if (!dgram_outbound_append(&dgram_peer_stream(peer, stream)->outbound, &node->send_pool,
                               message, copy, send)) {
        dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
        return;
    }
    node->counters.messages_sent++;
    node->counters.bytes_sent += message->head_bytes + message->body_bytes;
    dgram_peer_wake(peer);
}

void dgram_message_release(dgram_message_t *message)
{
    dgram_peer_t *peer = message->peer;
    dgram_node_t *node = peer->node;
    dgram_inbound_t *inbound = &dgram_peer_stream(peer, message->stream)->inbound;
    node->counters.messages_received++;
    node->counters.bytes_received += message->length;
    dgram_list_remove(&message->link);
    dgram_inbound_release(inbound, &node->receive_pool, message);
    if (dgram_inbound_owes_credit(inbound, dgram_node_held_share(node))) {
        dgram_peer_wake_urgently(peer);
    }
}

uint64_t dgram_peer_backlog(const dgram_peer_t *peer)
{
    uint64_t bytes = 0;
    DGRAM_LIST_FOREACH (link, &peer->resends) {
        bytes += dgram_run_of(link)->length;
        if (bytes >= RESEND_BACKLOG_ENOUGH_BYTES) {
            break;
        }
    }
    return bytes + dgram_outbound_sendable(&peer->messages.outbound) +
           dgram_outbound_sendable(&peer->one_sided->outbound);
}

static void drop_traffic(dgram_peer_t *peer, bool dropped)
{
    dgram_node_t *node = peer->node;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        dgram_flight_abandon(&path->flight, &peer->resends);
        dgram_receipts_forget_gaps(&path->receipts, &node->send_pool);
    }
    DGRAM_LIST_FOREACH (link, &peer->resends) {
        dgram_run_free(dgram_run_of(link), &node->send_pool);
    }
    for (unsigned stream = 0; stream < dgram_peer_open_streams(peer); stream++) {
        dgram_outbound_clear(&dgram_peer_stream(peer, stream)->outbound, &node->send_pool, dropped,
                             &node->finished[stream]);
        dgram_inbound_clear(&dgram_peer_stream(peer, stream)->inbound, &node->receive_pool);
    }
}

void dgram_peer_end(dgram_peer_t *peer, dgram_peer_state_t state)
{
    bool knows_already = state == DGRAM_PEER_GAVE_US_UP || state == DGRAM_PEER_HAD_NO_MEMORY ||
                         peer->state == DGRAM_PEER_FINISHED;
    peer->state = state;
    peer->await_round = 0;
    drop_traffic(peer, dgram_peer_lost(peer));
    if (!dgram_peer_lost(peer)) {
        return;
    }
    peer->node->counters.peers_lost++;
    dgram_list_append(&peer->node->lost, &peer->lost_link);
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_of(link)->farewells_owed = knows_already ? 0 : FAREWELLS_ON_LOSS;
    }
    dgram_peer_wake_urgently(peer);
}

static void free_peer(void *tree_item)
{
    dgram_peer_t *peer = tree_item;
    drop_traffic(peer, true);
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        free(dgram_path_of(link));
    }
    if (dgram_peer_open_streams(peer) == DGRAM_STREAMS) {
        free(peer->one_sided);
    }
    free(peer->contact);
    free(peer);
}

void dgram_peers_destroy(dgram_node_t *node)
{
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        DGRAM_LIST_FOREACH (link, &node->inbox[stream]) {
            dgram_message_release(DGRAM_CONTAINER(link, dgram_message_t, link));
        }
    }
    tdestroy(node->peers_by_key, free_peer);
    free(node->peers);
    dgram_timers_free(&node->timers);
    dgram_pool_drain(&node->send_pool);
    dgram_pool_drain(&node->receive_pool);
}
