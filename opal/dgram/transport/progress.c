/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that the application's threads make all the time: sending, and progress. */
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/output.h"
#include "opal/dgram/transport/background.h"
#include "opal/dgram/transport/one_sided.h"
#include "opal/dgram/transport/pump.h"

#define BURST_SPAN (50 * DGRAM_US)

static void enter(dgram_transport_t *transport)
{
    dgram_background_lock(transport);
    atomic_store_explicit(&transport->engaged, true, memory_order_relaxed);
}

/* A sender that has just sent to this peer, and has not waited since, is likely to go on. */
static bool in_burst(const dgram_transport_t *transport, const dgram_peer_t *peer)
{
    return peer->data_sent_at > transport->progressed_at &&
           transport->now - peer->data_sent_at < BURST_SPAN;
}

static bool holding_for(const dgram_transport_t *transport, const dgram_peer_t *peer)
{
    return atomic_load_explicit(&transport->holding, memory_order_relaxed) == peer;
}

/* Adding to a burst that is already held takes no look at the clock. */
static void enter_to_send(dgram_transport_t *transport, const dgram_peer_t *peer)
{
    pthread_mutex_lock(&transport->lock);
    if (peer == NULL || !holding_for(transport, peer)) {
        dgram_update_time(transport);
        atomic_store_explicit(&transport->engaged, true, memory_order_relaxed);
    }
}

bool dgram_transport_send_now(dgram_transport_t *transport, dgram_peer_t *peer,
                              const dgram_outgoing_t *message)
{
    if (holding_for(transport, peer)) {
        return false;
    }
    enter(transport);
    bool clear =
        !in_burst(transport, peer) &&
        dgram_output_is_clear(peer, message->head_bytes + message->body_bytes, transport->now);
    if (clear) {
        dgram_peer_send(peer, DGRAM_STREAM_MESSAGES, message, NULL);
        dgram_pump_write_peer(transport, peer, false);
    }
    dgram_background_unlock(transport);
    return clear;
}

bool dgram_transport_send(dgram_transport_t *transport, dgram_peer_t *peer,
                          const dgram_outgoing_t *message, dgram_send_t *send, bool may_finish)
{
    enter_to_send(transport, peer);
    dgram_peer_send(peer, DGRAM_STREAM_MESSAGES, message, send);
    dgram_pump_write_peer(transport, peer, in_burst(transport, peer));
    bool finished = may_finish && !send->dropped &&
                    transport->node.finished[DGRAM_STREAM_MESSAGES].prev == &send->link;
    if (finished) {
        dgram_list_remove(&send->link);
    }
    dgram_background_unlock(transport);
    return finished;
}

dgram_start_t dgram_transport_start(dgram_transport_t *transport, dgram_peer_t *peer,
                                    dgram_operation_t *operation)
{
    enter_to_send(transport, peer);
    dgram_start_t outcome = dgram_rma_start(&transport->rma, peer, operation);
    if (outcome == DGRAM_START_OK && peer != NULL) {
        dgram_pump_write_peer(transport, peer, in_burst(transport, peer));
    }
    dgram_background_unlock(transport);
    return outcome;
}

void dgram_transport_await(dgram_transport_t *transport, dgram_peer_t *peer, bool wildcard)
{
    enter(transport);
    if (!wildcard || peer->state != DGRAM_PEER_FINISHED) {
        dgram_liveness_await(peer, transport->now);
    }
    dgram_background_unlock(transport);
}

/* What the handler is to be told. */
typedef struct news {
    dgram_list_t received;
    dgram_list_t finished;
    dgram_list_t lost;
    bool tick;
} news_t;

static bool take_news(dgram_transport_t *transport, news_t *news)
{
    dgram_node_t *node = &transport->node;
    dgram_list_take(&news->received, &node->inbox[DGRAM_STREAM_MESSAGES]);
    dgram_list_take(&news->finished, &node->finished[DGRAM_STREAM_MESSAGES]);
    dgram_list_take(&news->lost, &node->lost);
    news->tick = transport->now >= transport->tick_at;
    if (news->tick) {
        transport->tick_at = transport->now + DGRAM_TICK;
        dgram_liveness_next_round(node);
        dgram_rma_await(&transport->rma, transport->now);
    }
    return news->tick || !dgram_list_empty(&news->received) || !dgram_list_empty(&news->finished) ||
           !dgram_list_empty(&news->lost);
}

static int tell(news_t *news, const dgram_handler_t *handler)
{
    int events = 0;
    DGRAM_LIST_FOREACH (link, &news->finished) {
        handler->finished(DGRAM_CONTAINER(link, dgram_send_t, link));
        events++;
    }
    DGRAM_LIST_FOREACH (link, &news->received) {
        handler->received(DGRAM_CONTAINER(link, dgram_message_t, link));
        events++;
    }
    DGRAM_LIST_FOREACH (link, &news->lost) {
        handler->lost(DGRAM_CONTAINER(link, dgram_peer_t, lost_link));
        events++;
    }
    if (news->tick) {
        handler->tick();
    }
    return events;
}

/* The lock is dropped meanwhile, because handlers take locks that senders hold. */
static int deliver(dgram_transport_t *transport, const dgram_handler_t *handler)
{
    news_t news;
    if (transport->delivering || !take_news(transport, &news)) {
        return 0;
    }
    transport->delivering = true;
    dgram_background_unlock(transport);
    int events = tell(&news, handler);
    dgram_background_lock(transport);
    transport->delivering = false;
    DGRAM_LIST_FOREACH (link, &news.received) {
        dgram_message_release(DGRAM_CONTAINER(link, dgram_message_t, link));
    }
    return events;
}

/* Apart from deliver(), because a completion may itself wait for progress. */
static int report_operations(dgram_transport_t *transport)
{
    if (dgram_list_empty(&transport->rma.completed)) {
        return 0;
    }
    int events = 0;
    dgram_list_t completed;
    dgram_rma_take_completed(&transport->rma, &completed);
    dgram_background_unlock(transport);
    DGRAM_LIST_FOREACH (link, &completed) {
        dgram_operation_t *operation = DGRAM_CONTAINER(link, dgram_operation_t, link);
        operation->completed(operation);
        events++;
    }
    dgram_background_lock(transport);
    return events;
}

int dgram_transport_progress(dgram_transport_t *transport, const dgram_handler_t *handler)
{
    bool engaged = atomic_load_explicit(&transport->engaged, memory_order_relaxed);
    if (!engaged && dgram_read_clock(CLOCK_MONOTONIC_COARSE) < transport->tick_at) {
        return 0;
    }
    dgram_background_lock(transport);
    int events = engaged ? (int)dgram_pump_read(transport) : 0;
    if (engaged) {
        transport->progressed_at = transport->now;
    }
    events += report_operations(transport);
    /* Delivering first gives a reply the chance to carry the ACK. */
    events += deliver(transport, handler);
    if (dgram_node_has_output(&transport->node)) {
        uint64_t sent_before = transport->node.counters.packets_sent;
        dgram_pump_write(transport);
        events += transport->node.counters.packets_sent != sent_before;
        events += deliver(transport, handler);
        transport->progressed_at = transport->now;
    }
    if (engaged) {
        dgram_background_postpone(transport);
    }
    dgram_background_unlock(transport);
    return events;
}
