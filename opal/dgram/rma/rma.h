/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One-sided operations on a node's second stream. Like the protocol, this is a state machine with
 * no clock, socket or thread, and is not thread-safe.
 */
#ifndef DGRAM_RMA_H
#define DGRAM_RMA_H

#include "opal/dgram/protocol/peer.h"
#include "opal/dgram/rma/atomic.h"
#include "opal/dgram/rma/batch.h"
#include "opal/dgram/rma/messages.h"
#include "opal/dgram/rma/regions.h"

#define DGRAM_OPERATIONS_MAX 4096

/* The caller's, but not to be touched from its start until it is taken back, completed. */
typedef struct dgram_operation {
    dgram_rma_tag_t tag; /* put, get, atomic or batch */
    uint64_t key;
    uint64_t address;
    uint8_t *local; /* an atomic's may be NULL; otherwise it gets the value before */
    size_t bytes;   /* 4 or 8 for an atomic */
    dgram_atomic_t atomic;
    const dgram_batch_t *batch;                           /* a batch has only this and its key */
    void (*completed)(struct dgram_operation *operation); /* for whoever empties the list */

    bool refused; /* the outcome: the target has no such key, or `refusal` is not within it */
    dgram_refusal_t refusal;
    dgram_list_t link;
    size_t pieces;
    size_t requested;
    size_t answered;
    uint32_t loans;
} dgram_operation_t;

typedef struct dgram_rma {
    dgram_list_t completed; /* dgram_operation_t, each in effect at its target */
    dgram_node_t *node;
    dgram_regions_t regions;
    struct dgram_partner **partners; /* by peer handle; NULL until there is one-sided traffic */
    uint32_t partner_slots;
    uint32_t under_way;   /* operations that were started, and have not been taken back */
    dgram_list_t watched; /* partners that something here may depend on */
    uint8_t fetched[DGRAM_BATCH_BYTES]; /* by the batch that is being applied */
} dgram_rma_t;

typedef enum dgram_start {
    DGRAM_START_OK,
    DGRAM_START_BUSY, /* DGRAM_OPERATIONS_MAX are under way */
    DGRAM_START_LOST,
} dgram_start_t;

void dgram_rma_init(dgram_rma_t *rma, dgram_node_t *node);

/* Call it after the node's peers are destroyed. Unfinished operations are forgotten. */
void dgram_rma_destroy(dgram_rma_t *rma);

/* A NULL peer is this process. An operation whose peer is lost later never completes. */
dgram_start_t dgram_rma_start(dgram_rma_t *rma, dgram_peer_t *peer, dgram_operation_t *operation);

/* Applies an operation to this process's own memory at once. It goes on no list. */
void dgram_rma_apply_here(dgram_rma_t *rma, dgram_operation_t *operation);

/* Moves the completed operations to the list `taken`, which makes room for as many more. */
void dgram_rma_take_completed(dgram_rma_t *rma, dgram_list_t *taken);

/* Ends access to a region. Its memory is needed until none is lent; then free the region. */
void dgram_rma_withdraw(dgram_rma_t *rma, const dgram_region_t *region);

/* Empties the node's one-sided lists: applies requests, queues replies and completes operations. */
void dgram_rma_serve(dgram_rma_t *rma);

static inline bool dgram_rma_has_work(const dgram_node_t *node)
{
    return !dgram_list_empty(&node->inbox[DGRAM_STREAM_ONE_SIDED]) ||
           !dgram_list_empty(&node->finished[DGRAM_STREAM_ONE_SIDED]);
}

/*
 * Whether the peer owes a reply, or either process holds a region that the other has used. In the
 * second case someone may be polling memory for the peer to change it, which cannot be seen here.
 */
bool dgram_rma_depends_on(const dgram_rma_t *rma, const dgram_peer_t *peer);

/* Awaits every such peer, for one round. */
void dgram_rma_await(dgram_rma_t *rma, dgram_time_t now);

#endif
