/* SPDX-License-Identifier: BSD-3-Clause */

/* The BTL's listener: tells it which peers are waited on, and fails what waits on a lost one. */
#ifndef MCA_COLL_DGRAM_SWEEP_H
#define MCA_COLL_DGRAM_SWEEP_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* With `fatal`, any loss ends the job. */
void coll_dgram_sweep_start(bool fatal);

/* For the end of MPI_Finalize. Later losses are ignored: every rank has all that it wanted. */
void coll_dgram_sweep_stop(void);

/* A probe found nothing. It leaves no request behind, so this keeps its peer awaited a while. */
void coll_dgram_note_probe(const ompi_communicator_t *comm, int peer);

/* A blocking probe is about to wait. Only then is it a loss if its peer has finalized. */
void coll_dgram_note_blocked_probe(ompi_communicator_t *comm, int peer);

#endif
