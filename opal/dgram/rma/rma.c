/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/rma/apply.h"
#include "opal/dgram/rma/origin.h"
#include "opal/dgram/rma/target.h"

#include <stdlib.h>

void dgram_rma_init(dgram_rma_t *rma, dgram_node_t *node)
{
    *rma = (dgram_rma_t){.node = node};
    dgram_list_init(&rma->completed);
    dgram_list_init(&rma->watched);
}

static void end_loans(dgram_rma_t *rma)
{
    DGRAM_LIST_FOREACH (link, &rma->node->finished[DGRAM_STREAM_ONE_SIDED]) {
        dgram_loan_t *loan = DGRAM_CONTAINER(link, dgram_loan_t, send.link);
        if (loan->region != NULL) {
            dgram_list_remove(&loan->lent.link);
        } else {
            dgram_origin_end_loan(rma, loan->operation);
        }
        dgram_list_remove(link);
        free(loan);
    }
}

void dgram_rma_destroy(dgram_rma_t *rma)
{
    end_loans(rma);
    for (uint32_t handle = 0; handle < rma->partner_slots; handle++) {
        free(rma->partners[handle]);
    }
    free(rma->partners);
    dgram_regions_destroy(&rma->regions);
}

static void apply_batch_here(dgram_rma_t *rma, const dgram_region_t *region,
                             dgram_operation_t *operation)
{
    const dgram_buffer_t *entries = &operation->batch->entries;
    dgram_applied_t applied = dgram_apply(region, entries->start, entries->bytes, rma->fetched);
    operation->refused = applied.verdict != DGRAM_APPLIED;
    operation->refusal = applied.refusal;
    if (!operation->refused) {
        dgram_batch_deliver(operation->batch, rma->fetched);
    }
}

void dgram_rma_apply_here(dgram_rma_t *rma, dgram_operation_t *operation)
{
    const dgram_region_t *region = dgram_regions_find(&rma->regions, operation->key);
    if (operation->tag == DGRAM_TAG_BATCH) {
        apply_batch_here(rma, region, operation);
        return;
    }
    uint8_t *memory = dgram_region_at(region, operation->address, operation->bytes);
    operation->refused = memory == NULL;
    operation->refusal = (dgram_refusal_t){operation->address, operation->bytes};
    if (memory == NULL) {
        return;
    }
    if (operation->tag == DGRAM_TAG_PUT) {
        memmove(memory, operation->local, operation->bytes);
    } else if (operation->tag == DGRAM_TAG_GET) {
        memmove(operation->local, memory, operation->bytes);
    } else {
        uint64_t before = dgram_atomic_apply(&operation->atomic, memory, operation->bytes);
        if (operation->local != NULL) {
            dgram_integer_store(operation->local, operation->bytes, before);
        }
    }
}

dgram_start_t dgram_rma_start(dgram_rma_t *rma, dgram_peer_t *peer, dgram_operation_t *operation)
{
    if (rma->under_way == DGRAM_OPERATIONS_MAX) {
        return DGRAM_START_BUSY;
    }
    if (peer == NULL) {
        rma->under_way++;
        dgram_rma_apply_here(rma, operation);
        dgram_list_append(&rma->completed, &operation->link);
        return DGRAM_START_OK;
    }
    if (peer->state == DGRAM_PEER_FINISHED) {
        dgram_peer_end(peer, DGRAM_PEER_GONE);
    }
    dgram_partner_t *partner = dgram_partner_get(rma, peer);
    if (partner == NULL || dgram_peer_lost(peer)) {
        return DGRAM_START_LOST;
    }
    rma->under_way++;
    rma->node->counters.one_sided_started +=
        operation->tag == DGRAM_TAG_BATCH ? operation->batch->entry_count : 1;
    dgram_origin_start(partner, operation);
    return DGRAM_START_OK;
}

void dgram_rma_take_completed(dgram_rma_t *rma, dgram_list_t *taken)
{
    DGRAM_LIST_FOREACH (link, &rma->completed) {
        rma->under_way--;
    }
    dgram_list_take(taken, &rma->completed);
}

void dgram_rma_withdraw(dgram_rma_t *rma, const dgram_region_t *region)
{
    dgram_regions_remove(&rma->regions, region);
    for (uint32_t handle = 0; handle < 8 * region->visitor_bytes; handle++) {
        if (dgram_region_has_visitor(region, handle)) {
            dgram_target_end_visit(rma->partners[handle]);
        }
    }
}

static void take_message(dgram_partner_t *partner, const dgram_message_t *message, bool ends_run)
{
    bool sound = message->tag <= DGRAM_TAG_BATCH ? dgram_target_take_request(partner, message)
                                                 : dgram_origin_take_reply(partner, message);
    if (!sound) {
        dgram_partner_give_up(partner->peer, DGRAM_PEER_MALFORMED);
    }
    if (ends_run) {
        dgram_target_answer_stores(partner);
    }
}

static dgram_message_t *message_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_message_t, link);
}

void dgram_rma_serve(dgram_rma_t *rma)
{
    dgram_list_t *inbox = &rma->node->inbox[DGRAM_STREAM_ONE_SIDED];
    DGRAM_LIST_FOREACH (link, inbox) {
        dgram_message_t *message = message_of(link);
        dgram_partner_t *partner = dgram_partner_get(rma, message->peer);
        if (partner != NULL && !dgram_peer_lost(message->peer)) {
            take_message(partner, message,
                         link->next == inbox || message_of(link->next)->peer != message->peer);
        }
        dgram_message_release(message);
    }
    end_loans(rma);
}

/* A peer that has said goodbye will change nothing more, so nobody can be right to wait for it. */
static bool is_needed(const dgram_partner_t *partner)
{
    dgram_peer_state_t state = partner->peer->state;
    return !dgram_list_empty(&partner->operations) ||
           ((partner->bonded || partner->regions_visited > 0) && state != DGRAM_PEER_FINISHED &&
            state != DGRAM_PEER_GONE);
}

bool dgram_rma_depends_on(const dgram_rma_t *rma, const dgram_peer_t *peer)
{
    const dgram_partner_t *partner = dgram_partner_find(rma, peer->handle);
    return partner != NULL && is_needed(partner);
}

void dgram_rma_await(dgram_rma_t *rma, dgram_time_t now)
{
    DGRAM_LIST_FOREACH (link, &rma->watched) {
        dgram_partner_t *partner = DGRAM_CONTAINER(link, dgram_partner_t, watch_link);
        if (is_needed(partner)) {
            dgram_liveness_await(partner->peer, now);
        } else {
            dgram_list_remove(link);
        }
    }
}
