/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/partner.h"

#include <stdlib.h>

void dgram_partner_give_up(dgram_peer_t *peer, dgram_peer_state_t cause)
{
    if (!dgram_peer_lost(peer)) {
        dgram_peer_end(peer, cause);
    }
}

static bool make_slot(dgram_rma_t *rma, uint32_t handle)
{
    if (handle < rma->partner_slots) {
        return true;
    }
    uint32_t slots = 2 * handle + 1;
    dgram_partner_t **partners = reallocarray(rma->partners, slots, sizeof(dgram_partner_t *));
    if (partners == NULL) {
        return false;
    }
    rma->partners = partners;
    while (rma->partner_slots < slots) {
        partners[rma->partner_slots++] = NULL;
    }
    return true;
}

dgram_partner_t *dgram_partner_get(dgram_rma_t *rma, dgram_peer_t *peer)
{
    dgram_partner_t *partner = dgram_partner_find(rma, peer->handle);
    if (partner != NULL) {
        return partner;
    }
    partner = make_slot(rma, peer->handle) ? malloc(sizeof *partner) : NULL;
    if (partner == NULL) {
        dgram_partner_give_up(peer, DGRAM_PEER_NO_MEMORY);
        return NULL;
    }
    *partner = (dgram_partner_t){.rma = rma, .peer = peer, .next_to_send = &partner->operations};
    dgram_list_init(&partner->watch_link);
    dgram_list_init(&partner->operations);
    rma->partners[peer->handle] = partner;
    return partner;
}

bool dgram_partner_send(dgram_partner_t *partner, const dgram_outgoing_t *message,
                        const dgram_loan_t *terms)
{
    dgram_peer_t *peer = partner->peer;
    if (peer->state != DGRAM_PEER_OPEN) {
        return false;
    }
    if (terms == NULL || dgram_peer_would_copy(peer, DGRAM_STREAM_ONE_SIDED, message->body_bytes)) {
        dgram_peer_send(peer, DGRAM_STREAM_ONE_SIDED, message, NULL);
        return false;
    }
    dgram_loan_t *loan = malloc(sizeof *loan);
    if (loan == NULL) {
        dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
        return false;
    }
    *loan = *terms;
    if (loan->region != NULL) {
        dgram_list_append(&loan->region->lent, &loan->lent.link);
    }
    dgram_peer_send(peer, DGRAM_STREAM_ONE_SIDED, message, &loan->send);
    return true;
}
