/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Passing data around a loss, through the runtime.
 *
 * MPI_Comm_spawn, MPI_Comm_connect, MPI_Comm_accept and MPI_Intercomm_create_from_groups pass on a
 * list of members, and then all those wait for each other in the runtime, where no error can reach
 * them. So nobody may fail before that. A barrier shows whether everyone has had the data. If not,
 * its source publishes it, those who lack it look it up, and the call fails at a later step.
 */
#ifndef MCA_COLL_DGRAM_RELAY_H
#define MCA_COLL_DGRAM_RELAY_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

typedef struct coll_dgram_relay {
    const void *given; /* NULL: this rank is no source */
    size_t given_bytes;
    void *missing; /* NULL: this rank has all that it needs; otherwise it is broken */
    size_t missing_bytes;
    int source; /* the rank that gives what is missing */
} coll_dgram_relay_t;

/* Every member calls it, after its attempt to pass the data on. Ends the job if it cannot. */
void coll_dgram_relay(coll_dgram_comm_t *state, const coll_dgram_relay_t *relay);

/* Its two halves, also for an intercommunicator that is broken as it is made. */
bool coll_dgram_relay_post(const coll_dgram_comm_t *state, const void *data, size_t bytes);
bool coll_dgram_relay_fetch(const coll_dgram_comm_t *state, int source, void *buffer, size_t bytes);

/* On a broken communicator, the last relay's source waits until all others have checked in. */
void coll_dgram_relay_check_in(const coll_dgram_comm_t *state);
void coll_dgram_relay_await_members(const coll_dgram_comm_t *state);

#endif
