/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Breaking communicators.
 *
 * A communicator breaks when this rank loses one of its members, or hears that another member has.
 * From then on its collectives send and receive nothing, and return the error. Each rank that
 * learns of it tells all the others, so the news passes around any cut that leaves a way.
 *
 * These functions take the lock themselves.
 */
#ifndef MCA_COLL_DGRAM_BREAK_H
#define MCA_COLL_DGRAM_BREAK_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

int coll_dgram_breaks_open(void);
void coll_dgram_breaks_close(void);

/* Starts to track `comm`, which may be born broken. NULL when out of memory. */
coll_dgram_comm_t *coll_dgram_track(ompi_communicator_t *comm);

/* The same for one that a constructor makes for its own use. `partner` may be NULL or gone. */
coll_dgram_comm_t *coll_dgram_track_internal(ompi_communicator_t *comm,
                                             const ompi_communicator_t *partner);

/* Harmless if `comm` is NULL, not tracked or already broken. */
void coll_dgram_break(const ompi_communicator_t *comm, const coll_dgram_error_t *error);

/* Breaks every communicator that has the peer, or ends the job if none of them returns errors. */
void coll_dgram_break_for_loss(const mca_btl_dgram_loss_t *loss);

/* A collective's send can complete only if it is received: asks the members to do so. */
void coll_dgram_ask_to_drain(coll_dgram_comm_t *state, int tag);

/* A collective's receive has failed, so its message may have to be drained. */
void coll_dgram_note_unreceived(const ompi_communicator_t *comm, int tag);

/* Sends the notices that found no room before. */
void coll_dgram_breaks_tick(void);

#endif
