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
        dgram_outbound_t *outbound = dgram_peer_outbound(peer, stream);
        outbound->limit = dgram_min(outbound->limit, outbound->sent + DGRAM_INITIAL_CREDIT_BYTES);
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        path->socket_bytes = (uint32_t)dgram_min(path->socket_bytes, DGRAM_INITIAL_SOCKET_BYTES);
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

static dgram_peer_t *first_in(dgram_list_t *queue)
{
    return DGRAM_CONTAINER(queue->next, dgram_peer_t, queue_link);
}

/*
 * Owing an ACK takes a peer out of the queue. If it has waited longer than the first there, it goes
 * back in front, or one that keeps talking would never get its turn. Returns whether a train left.
 */
static bool visit_out_of_turn(dgram_peer_t *peer, bool train_allowed, dgram_time_t now)
{
    dgram_list_t *ready = &peer->node->ready;
    bool alone = dgram_list_empty(ready);
    bool sent_train = visit(peer, train_allowed && alone, now) == VISIT_SENT_TRAIN;
    if (!alone && ready->prev == &peer->queue_link &&
        peer->data_sent_at < first_in(ready)->data_sent_at) {
        dgram_list_remove(&peer->queue_link);
        dgram_list_insert_after(ready, &peer->queue_link);
    }
    return sent_train;
}

bool dgram_output(dgram_node_t *node, dgram_time_t now)
{
    unsigned visits = 0;
    bool sent_train = false;
    for (; visits < VISITS_PER_PASS && !dgram_list_empty(&node->urgent); visits++) {
        sent_train |= visit_out_of_turn(first_in(&node->urgent), !sent_train, now);
    }
    unsigned blocked = 0;
    for (visits = 0; visits < VISITS_PER_PASS && !sent_train && !dgram_list_empty(&node->ready);
         visits++) {
        visit_t outcome = visit(first_in(&node->ready), true, now);
        sent_train = outcome == VISIT_SENT_TRAIN;
        blocked += outcome == VISIT_NO_CREDIT;
        bool alone = node->ready.next == node->ready.prev;
        if (outcome == VISIT_NO_CREDIT && (alone || blocked == BLOCKED_VISITS_PER_PASS)) {
            return !dgram_list_empty(&node->urgent);
        }
    }
    return dgram_node_has_output(node);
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
