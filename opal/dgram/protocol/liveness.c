/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/liveness.h"

#include "opal/dgram/protocol/recovery.h"
#include "opal/dgram/protocol/routes.h"

#include <errno.h>

#define CHECKS_PER_TIMEOUT 8
#define CREDIT_REQUEST_INTERVAL_MAX (200 * DGRAM_MS)
#define LINGER (10 * DGRAM_SECOND)
#define RECORD_LIFETIME (5 * DGRAM_SECOND)

/* A goodbye stands in for our last ACK, whose loss we would never see. */
#define GOODBYES 3
#define GOODBYES_UNDER_LOSS 6

/* A timer this late means that we were suspended, and the peer perhaps with us. */
#define OVERSLEEP_MIN (250 * DGRAM_MS)

static dgram_time_t after(dgram_time_t time, dgram_time_t interval)
{
    return interval == DGRAM_NEVER ? DGRAM_NEVER : time + interval;
}

static bool awaited(const dgram_peer_t *peer)
{
    return peer->await_round != 0 && peer->node->await_round + 1 - peer->await_round <= 1;
}

/* From when the peer is to be probed and pinged. Most waits end long before that. */
static dgram_time_t contact_at(const dgram_peer_t *peer)
{
    if (dgram_peer_has_data(peer) || (peer->sought && peer->favourite == NULL)) {
        return 0;
    }
    dgram_time_t timeout = peer->node->config.peer_timeout;
    return awaited(peer) && timeout != DGRAM_NEVER
               ? peer->quiet_since + timeout / CHECKS_PER_TIMEOUT
               : DGRAM_NEVER;
}

dgram_time_t dgram_liveness_timeout(const dgram_node_t *node)
{
    return dgram_min(node->config.peer_timeout, node->closing ? LINGER : DGRAM_NEVER);
}

static dgram_time_t give_up_at(const dgram_peer_t *peer)
{
    const dgram_node_t *node = peer->node;
    dgram_time_t timeout = dgram_liveness_timeout(node);
    if (!peer->reachable && dgram_peer_has_data(peer)) {
        timeout = dgram_min(timeout, node->config.connect_timeout);
    }
    return after(peer->quiet_since, timeout);
}

static void give_up(dgram_peer_t *peer)
{
    bool ever_proven = false;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        ever_proven |= dgram_path_proven(dgram_path_of(link));
    }
    dgram_peer_end(peer, ever_proven ? DGRAM_PEER_SILENT : DGRAM_PEER_UNREACHABLE);
}

/* With nothing in flight, a ping asks for credit, or for a sign of life. */
static dgram_time_t idle_ping_at(const dgram_peer_t *peer, const dgram_path_t *path,
                                 dgram_time_t now)
{
    if (!dgram_peer_has_data(peer)) {
        return 0;
    }
    if (dgram_peer_backlog(peer) > 0) {
        return DGRAM_NEVER;
    }
    dgram_time_t ceiling = dgram_min(CREDIT_REQUEST_INTERVAL_MAX,
                                     peer->node->config.peer_timeout / CHECKS_PER_TIMEOUT);
    return dgram_max(path->flight.last_sent_at, peer->data_sent_at) +
           dgram_backoff(dgram_path_patience(path, now), peer->credit_requests, ceiling);
}

static bool is_idle_favourite(const dgram_peer_t *peer, const dgram_path_t *path)
{
    return path == peer->favourite && !dgram_path_expects_answer(path) && path->owed == 0;
}

static dgram_time_t retry_at(const dgram_peer_t *peer, const dgram_path_t *path, dgram_time_t now)
{
    bool spare = peer->favourite != NULL;
    if (spare && !path->in_use &&
        (!dgram_peer_has_data(peer) || (!path->stalled && dgram_routes_shadowed(peer, path)))) {
        return DGRAM_NEVER;
    }
    dgram_time_t due = is_idle_favourite(peer, path) ? idle_ping_at(peer, path, now)
                                                     : dgram_path_retry_at(path, spare, now);
    return dgram_max(due, contact_at(peer));
}

static void retry_if_due(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    if (retry_at(peer, path, now) > now) {
        return;
    }
    if (is_idle_favourite(peer, path)) {
        peer->credit_requests = (uint8_t)dgram_min(peer->credit_requests + 1U, UINT8_MAX);
    }
    bool was_stalled = path->stalled;
    dgram_path_retry(path, now);
    if (path->stalled != was_stalled) {
        dgram_routes_elect(peer);
    }
}

static void note_waiting(dgram_peer_t *peer, dgram_time_t now)
{
    if (!peer->waiting) {
        peer->quiet_since = now;
    }
    peer->waiting = dgram_peer_has_data(peer) || awaited(peer);
}

void dgram_liveness_review(dgram_peer_t *peer, dgram_time_t now)
{
    note_waiting(peer, now);
    if (peer->search == DGRAM_SEARCH_NOT_BEGUN && peer->contact != NULL &&
        contact_at(peer) <= now) {
        dgram_routes_search(peer);
        DGRAM_LIST_FOREACH (link, &peer->paths) {
            if (!dgram_path_proven(dgram_path_of(link))) {
                retry_if_due(peer, dgram_path_of(link), now);
            }
        }
    }
}

/* Only further traffic would clear old gaps, and packets in flight that nothing waits for. */
static dgram_time_t tidy_at(const dgram_peer_t *peer, const dgram_path_t *path)
{
    if (dgram_peer_has_data(peer) || (path->receipts.older == NULL && path->flight.packets == 0)) {
        return DGRAM_NEVER;
    }
    return dgram_max(path->alert_until, path->flight.last_sent_at + RECORD_LIFETIME);
}

static void tidy_if_due(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now)
{
    if (tidy_at(peer, path) <= now) {
        dgram_receipts_forget_gaps(&path->receipts, &peer->node->send_pool);
        dgram_flight_abandon(&path->flight, &peer->resends);
    }
}

/* What is due and still not sent waits for a send credit, for which no timer is of use. */
static dgram_time_t if_ahead(dgram_time_t time, dgram_time_t now)
{
    return time > now ? time : DGRAM_NEVER;
}

static dgram_time_t path_deadline(const dgram_peer_t *peer, const dgram_path_t *path,
                                  dgram_time_t now)
{
    dgram_time_t deadline = dgram_min(retry_at(peer, path, now), tidy_at(peer, path));
    deadline = dgram_min(deadline, dgram_flight_loss_time(&path->flight, &path->rtt));
    deadline = dgram_min(deadline, if_ahead(path->receipts.ack_at, now));
    return dgram_min(deadline, if_ahead(dgram_path_paced_at(path), now));
}

void dgram_liveness_schedule(dgram_peer_t *peer, dgram_time_t now)
{
    if (peer->state != DGRAM_PEER_OPEN) {
        return;
    }
    dgram_time_t deadline = dgram_peer_has_data(peer) ? give_up_at(peer) : DGRAM_NEVER;
    if (contact_at(peer) > now) {
        deadline = dgram_min(deadline, contact_at(peer));
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        deadline = dgram_min(deadline, path_deadline(peer, dgram_path_of(link), now));
    }
    dgram_timers_hasten(&peer->node->timers, &peer->timer, dgram_max(deadline, now + 1));
}

static void expire_peer(dgram_peer_t *peer, dgram_time_t overslept, dgram_time_t now)
{
    if (overslept >= OVERSLEEP_MIN) {
        peer->quiet_since = dgram_min(peer->quiet_since + overslept, now);
    }
    note_waiting(peer, now);
    /* A wait that is over may still be on record, so only its repetition can lose a peer. */
    if (dgram_peer_has_data(peer) && now >= give_up_at(peer)) {
        give_up(peer);
        return;
    }
    if (contact_at(peer) <= now) {
        dgram_routes_search(peer);
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_recovery_expire(peer, dgram_path_of(link), now);
        retry_if_due(peer, dgram_path_of(link), now);
        tidy_if_due(peer, dgram_path_of(link), now);
    }
    dgram_peer_wake_urgently(peer);
}

void dgram_liveness_expire(dgram_node_t *node, dgram_time_t now)
{
    dgram_time_t deadline = 0;
    while ((deadline = dgram_timers_next(&node->timers)) <= now) {
        dgram_peer_t *peer = DGRAM_CONTAINER(dgram_timers_pop(&node->timers), dgram_peer_t, timer);
        if (peer->state == DGRAM_PEER_OPEN) {
            expire_peer(peer, now - deadline, now);
        }
    }
}

void dgram_liveness_await(dgram_peer_t *peer, dgram_time_t now)
{
    if (peer->state == DGRAM_PEER_FINISHED) {
        dgram_peer_end(peer, DGRAM_PEER_GONE);
    }
    if (dgram_peer_lost(peer)) {
        return;
    }
    dgram_liveness_expire(peer->node, now); /* to discount any time that we overslept */
    note_waiting(peer, now);
    peer->await_round = peer->node->await_round + 1;
    peer->waiting = true;
    if (peer->state == DGRAM_PEER_OPEN && now >= give_up_at(peer)) {
        give_up(peer);
    }
    dgram_liveness_schedule(peer, now);
}

void dgram_liveness_next_round(dgram_node_t *node)
{
    node->await_round++;
}

static void queue_goodbyes(dgram_peer_t *peer, dgram_time_t now)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (dgram_path_proven(path)) {
            path->farewells_owed = now < path->alert_until ? GOODBYES_UNDER_LOSS : GOODBYES;
        }
    }
    dgram_peer_end(peer, DGRAM_PEER_FINISHED);
    dgram_peer_wake_urgently(peer);
}

bool dgram_liveness_close(dgram_node_t *node, dgram_time_t now)
{
    bool drained = true;
    node->closing = true;
    for (uint32_t i = 0; i < node->peer_count; i++) {
        node->peers[i]->await_round = 0;
        drained &= !dgram_peer_has_data(node->peers[i]);
    }
    for (uint32_t i = 0; drained && i < node->peer_count; i++) {
        if (node->peers[i]->state == DGRAM_PEER_OPEN) {
            queue_goodbyes(node->peers[i], now);
        }
    }
    return drained;
}

static bool note_fault(dgram_peer_t *peer, dgram_path_t *path, dgram_destination_t destination,
                       int error, bool remote)
{
    if (destination != DGRAM_NO_DESTINATION &&
        path->destination[DGRAM_DATA_CHANNEL] != destination &&
        path->destination[DGRAM_PRIORITY_CHANNEL] != destination) {
        return false;
    }
    path->error = error;
    path->error_is_remote = remote;
    /* A closed port stands in for a goodbye that was lost. */
    if (peer->node->closing && peer->state == DGRAM_PEER_OPEN && error == ECONNREFUSED &&
        dgram_path_proven(path)) {
        dgram_peer_end(peer, DGRAM_PEER_FINISHED);
    }
    return destination != DGRAM_NO_DESTINATION;
}

dgram_peer_t *dgram_liveness_fault(dgram_node_t *node, uint8_t rail,
                                   dgram_destination_t destination, int error, bool remote)
{
    dgram_peer_t *concerned = NULL;
    for (uint32_t i = 0; i < node->peer_count; i++) {
        DGRAM_LIST_FOREACH (link, &node->peers[i]->paths) {
            dgram_path_t *path = dgram_path_of(link);
            if (path->local.rail == rail &&
                note_fault(node->peers[i], path, destination, error, remote)) {
                concerned = node->peers[i];
            }
        }
    }
    return concerned;
}
