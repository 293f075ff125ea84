/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Joining two groups, with MPI_Intercomm_create and its kin.
 *
 * Three times over, the leaders exchange something and each broadcasts it to its group. A leader
 * whose exchange fails would return at once and leave its group waiting. It is led on to the
 * broadcast, and sends a mark and the error in place of the data. So the whole group fails, and its
 * communicator, which has lost nobody, stays whole.
 *
 * The calls that go on to wait in the runtime must not fail so early: see coll_dgram_relay.h.
 */
#ifndef MCA_COLL_DGRAM_JOIN_H
#define MCA_COLL_DGRAM_JOIN_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

typedef struct coll_dgram_bcast {
    mca_coll_base_module_bcast_fn_t function;
    mca_coll_base_module_t *module;
    ompi_communicator_t *comm;
    int root;
    void *buffer;
    int count;
    ompi_datatype_t *type;
} coll_dgram_bcast_t;

void coll_dgram_join_open(void);

/* Whether a broadcast is a join's. `caller` is a return address, or NULL to search the stack. */
bool coll_dgram_join_owns_bcast(const void *caller);

/* A send or a wait has failed. True if it was a leader's exchange, which must now succeed. */
bool coll_dgram_join_defer(const coll_dgram_error_t *error);

/* In place of each such broadcast. */
int coll_dgram_join_bcast(const coll_dgram_bcast_t *bcast);

/* coll_dgram_track() for the PML's add_comm, which a join may have called. */
coll_dgram_comm_t *coll_dgram_join_track(ompi_communicator_t *comm);

#endif
