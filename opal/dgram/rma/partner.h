/* SPDX-License-Identifier: BSD-3-Clause */

/* A partner: a peer with which there has been one-sided traffic. Private to this folder. */
#ifndef DGRAM_PARTNER_H
#define DGRAM_PARTNER_H

#include "opal/dgram/rma/rma.h"

typedef struct dgram_partner {
    dgram_rma_t *rma;
    dgram_peer_t *peer;
    dgram_list_t watch_link;

    /* As our target. */
    dgram_list_t operations;    /* unanswered, oldest first */
    dgram_list_t *next_to_send; /* the first that is not wholly requested, or the list's head */
    uint32_t requests;          /* unanswered, and the bytes that they move */
    size_t request_bytes;
    bool bonded;

    /* As an origin. */
    uint32_t regions_visited;
    uint32_t stores_unanswered;
} dgram_partner_t;

/* Memory that the stream reads until it is acknowledged: a region's, or else an operation's. */
typedef struct dgram_loan {
    dgram_send_t send;
    dgram_region_t *region;
    dgram_lent_range_t lent;
    dgram_operation_t *operation;
} dgram_loan_t;

/* Made if it is new. For want of memory it loses the peer and returns NULL. */
dgram_partner_t *dgram_partner_get(dgram_rma_t *rma, dgram_peer_t *peer);

/* NULL if there is none. */
static inline dgram_partner_t *dgram_partner_find(const dgram_rma_t *rma, uint32_t handle)
{
    return handle < rma->partner_slots ? rma->partners[handle] : NULL;
}

static inline void dgram_partner_watch(dgram_partner_t *partner)
{
    if (dgram_list_empty(&partner->watch_link)) {
        dgram_list_append(&partner->rma->watched, &partner->watch_link);
    }
}

/* Queues a message, unless the peer has ended. Returns true if its body is lent on `terms`. */
bool dgram_partner_send(dgram_partner_t *partner, const dgram_outgoing_t *message,
                        const dgram_loan_t *terms);

/* Loses the peer, unless it is lost already. */
void dgram_partner_give_up(dgram_peer_t *peer, dgram_peer_state_t cause);

#endif
