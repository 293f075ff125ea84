/* SPDX-License-Identifier: BSD-3-Clause */

/* What coll/dgram knows about each communicator, from the PML's add_comm to its del_comm. */
#ifndef MCA_COLL_DGRAM_COMM_H
#define MCA_COLL_DGRAM_COMM_H

#include "ompi/mca/coll/dgram/coll_dgram_error.h"
#include "ompi/op/op.h"

/* What the other members of a broken communicator must hear: that it is, and a tag to drain. */
typedef struct coll_dgram_news {
    struct coll_dgram_news *next;
    int tag;   /* COLL_DGRAM_NO_TAG, or one whose messages nobody else will receive */
    bool ours; /* false: we do not pass it on */
    int told;  /* how many members were told so far */
} coll_dgram_news_t;

#define COLL_DGRAM_NO_TAG 0

typedef struct coll_dgram_op {
    struct coll_dgram_op *next;
    ompi_op_c_handler_fn_t *function;
    ompi_op_t copy;
} coll_dgram_op_t;

typedef struct coll_dgram_comm {
    ompi_communicator_t *comm;
    /* An intercommunicator and the hidden communicator of its local group break together. */
    struct coll_dgram_comm *partner;
    /* A constructor made it for its own use. Once it is broken, all its messages fail. */
    bool internal;
    /* Its members may differ on its context id, so all its messages fail. It is broken too. */
    bool unagreed;
    /* Its collectives may pass the wrapper by, and would then succeed without data. */
    bool unwrapped;
    /* Set for good when collectives can no longer work. */
    const coll_dgram_error_t *_Atomic broken;
    /* Both by peer slot, and made at first need. */
    const coll_dgram_error_t *_Atomic *_Atomic lost;
    _Atomic uint8_t *_Atomic polled_ticks;
    atomic_bool polled;
    uint32_t relays; /* how many there have been, which all members count alike */
    coll_dgram_news_t *news;
    coll_dgram_op_t *_Atomic ops;
} coll_dgram_comm_t;

/* Peer slot 0 is MPI_ANY_SOURCE's; the ranks follow. */
static inline int coll_dgram_peer_slot(int peer)
{
    return peer == MPI_ANY_SOURCE ? 0 : peer + 1;
}

static inline int coll_dgram_peer_count(const coll_dgram_comm_t *state)
{
    return state->comm->c_remote_group->grp_proc_count;
}

int coll_dgram_comms_open(void);
void coll_dgram_comms_close(void);

/*
 * One recursive lock covers the table and every change to its entries. While it is held no
 * communicator finishes being destroyed. It is taken after the request gate, never before.
 */
void coll_dgram_lock(void);
void coll_dgram_unlock(void);

/* With the lock held. Adding returns NULL when out of memory. */
coll_dgram_comm_t *coll_dgram_comm_add(ompi_communicator_t *comm);
void coll_dgram_comm_remove(const ompi_communicator_t *comm);

/* With the lock held. A new entry takes `partner`, if that is not NULL, from any other. */
void coll_dgram_comm_pair(coll_dgram_comm_t *state, coll_dgram_comm_t *partner);

/* With the lock held: the first entry at or after `*index`, which moves past it; or NULL. */
coll_dgram_comm_t *coll_dgram_comm_next(uint32_t *index);

#define COLL_DGRAM_FOREACH_COMM(state) \
    for (uint32_t next_index = 0; ((state) = coll_dgram_comm_next(&next_index)) != NULL;)

/* Needs no lock, if the caller knows that `comm` is alive. NULL if it has no entry. */
coll_dgram_comm_t *coll_dgram_comm_find(const ompi_communicator_t *comm);

/* With the lock held: the same for a communicator that may be gone. */
coll_dgram_comm_t *coll_dgram_comm_search(const ompi_communicator_t *comm);

/* The rank of `name` in `group`, or MPI_UNDEFINED. */
int coll_dgram_group_rank(ompi_group_t *group, opal_process_name_t name);

bool coll_dgram_comm_has_member(const coll_dgram_comm_t *state, opal_process_name_t name);

/* Why `peer` is lost; for MPI_ANY_SOURCE, why the first peer was. NULL if it can be reached. */
const coll_dgram_error_t *coll_dgram_comm_peer_error(const coll_dgram_comm_t *state, int peer);

#endif
