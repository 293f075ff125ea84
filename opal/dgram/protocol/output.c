/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/output.h"

#include "opal/dgram/protocol/control.h"
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/train.h"

#define VISITS_PER_PASS 64

/* Peers that wait for a credit mostly wait on the same channel. The rest get the next pass. */
#define BLOCKED_VISITS_PER_PASS 4

/* A receiver shares its buffers among those who send now, so old grants are not relied on. */
#define GRANT_LIFETIME DGRAM_SECOND

typedef enum visit {
    VISIT_DONE,
    VISIT_SENT_TRAIN,
    VISIT_NO_CREDIT,
} visit_t;

static void lapse_old_grants(dgram_peer_t *peer, dgram_time_t now)
{
    if (peer->data_sent_at == 0 || now - peer->data_sent_at < GRANT_LIFETIME) {
        return;
    }
    for (unsigned stream = 0; stream < dgram_peer_open_streams(peer); stream++) {
        dgram_outbound_t *outbound = &dgram_peer_stream(peer, stream)->outbound;
        outbound->limit = dgram_min(outbound->limit, outbound->sent + DGRAM_INITIAL_CREDIT_BYTES);
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        path->socket_bytes = (uint32_t)dgram_min(path->socket_bytes, DGRAM_INITIAL_SOCKET_BYTES);
        path->burst_shares = 0;
    }
}

static dgram_choice_t next_choice(dgram_peer_t *peer, dgram_time_t now)
{
    if (!dgram_peer_has_data(peer) && dgram_list_empty(&peer->resends)) {
        return (dgram_choice_t){0};
    }
    lapse_old_grants(peer, now);
    dgram_train_trim_resends(peer);
    return dgram_stripe_choose(peer, dgram_peer_backlog(peer), now);
}

static dgram_peer_t *first_in(dgram_list_t *queue)
{
    return DGRAM_CONTAINER(queue->next, dgram_peer_t, queue_link);
}

/*
 * A peer is visited out of turn when it owes an ACK, and in vain when there is no send credit.
 * Neither may cost the one that has waited longest its place.
 */
static void keep_place(dgram_peer_t *peer)
{
    dgram_list_t *ready = &peer->node->ready;
    bool queued = !dgram_list_empty(&peer->queue_link) && !peer->urgent;
    if (queued && peer->data_sent_at < first_in(ready)->data_sent_at) {
        dgram_list_remove(&peer->queue_link);
        dgram_list_insert_after(ready, &peer->queue_link);
    }
}

/* Data goes before control, since it can carry the ACK. */
static visit_t visit(dgram_peer_t *peer, bool may_send_train, dgram_time_t now)
{
    visit_t outcome = VISIT_DONE;
    dgram_list_remove(&peer->queue_link);
    dgram_liveness_review(peer, now);
    dgram_choice_t choice = next_choice(peer, now);
    bool more = choice.bytes > 0;
    if (more && may_send_train) {
        outcome = dgram_train_send(peer, &choice, now) ? VISIT_SENT_TRAIN : VISIT_NO_CREDIT;
        more = outcome == VISIT_NO_CREDIT || next_choice(peer, now).bytes > 0;
    }
    bool control_done = dgram_control_send(peer, now);
    if (more || !control_done) {
        dgram_peer_wake(peer);
    }
    dgram_liveness_schedule(peer, now);
    return outcome == VISIT_DONE && !control_done ? VISIT_NO_CREDIT : outcome;
}

static bool visit_urgent(dgram_node_t *node, dgram_time_t now)
{
    bool sent_train = false;
    for (unsigned visits = 0; visits < VISITS_PER_PASS && !dgram_list_empty(&node->urgent);
         visits++) {
        dgram_peer_t *peer = first_in(&node->urgent);
        bool may_send_train = !sent_train && dgram_list_empty(&node->ready);
        sent_train |= visit(peer, may_send_train, now) == VISIT_SENT_TRAIN;
        keep_place(peer);
    }
    return sent_train;
}

/* Returns false if those that wait have no send credit. */
static bool visit_ready(dgram_node_t *node, dgram_time_t now)
{
    dgram_peer_t *blocked[BLOCKED_VISITS_PER_PASS];
    unsigned count = 0;
    bool stuck = false;
    visit_t outcome = VISIT_DONE;
    for (unsigned visits = 0; visits < VISITS_PER_PASS && outcome != VISIT_SENT_TRAIN && !stuck &&
                              !dgram_list_empty(&node->ready);
         visits++) {
        dgram_peer_t *peer = first_in(&node->ready);
        outcome = visit(peer, true, now);
        if (outcome == VISIT_NO_CREDIT) {
            blocked[count++] = peer;
            stuck = count == BLOCKED_VISITS_PER_PASS || first_in(&node->ready) == blocked[0];
        }
    }
    for (unsigned i = 0; i < count; i++) {
        keep_place(blocked[i]);
    }
    return !stuck;
}

bool dgram_output(dgram_node_t *node, dgram_time_t now)
{
    bool moving = visit_urgent(node, now) || visit_ready(node, now);
    return moving ? dgram_node_has_output(node) : !dgram_list_empty(&node->urgent);
}

bool dgram_output_peer(dgram_peer_t *peer, dgram_time_t now)
{
    return visit(peer, true, now) == VISIT_SENT_TRAIN && !dgram_list_empty(&peer->queue_link);
}

bool dgram_output_is_clear(dgram_peer_t *peer, size_t message_bytes, dgram_time_t now)
{
    const dgram_outbound_t *outbound = &peer->messages.outbound;
    size_t bytes = DGRAM_FRAME_HEADER_BYTES + message_bytes;
    lapse_old_grants(peer, now);
    if (peer->state != DGRAM_PEER_OPEN || outbound->end + bytes > outbound->limit ||
        dgram_peer_backlog(peer) > 0) {
        return false;
    }
    dgram_choice_t choice = dgram_stripe_choose(peer, bytes, now);
    return choice.bytes == bytes && !choice.filler &&
           bytes + DGRAM_ACK_MAX_BYTES <= dgram_path_payload_bytes(choice.path) &&
           !dgram_mtu_probe_due(&choice.path->mtu, now) &&
           dgram_control_reserve(peer, choice.path, DGRAM_DATA_CHANNEL) != NULL;
}
