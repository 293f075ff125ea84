/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The info key ompi_comm_coll_preference lists components that go on top of all others, whatever
 * their priority, and after a "^" those to leave out. The wrapper must be on top even so.
 */
#ifndef MCA_COLL_DGRAM_PREFERENCE_H
#define MCA_COLL_DGRAM_PREFERENCE_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"

/* Whether it leaves the wrapper out, or asks for han, which the wrapper would pass over. */
bool coll_dgram_preference_bars_wrapper(const ompi_communicator_t *comm);

/* Put the wrapper at the head of the list, and take it off once Open MPI has read that. */
void coll_dgram_preference_amend(ompi_communicator_t *comm);
void coll_dgram_preference_restore(ompi_communicator_t *comm);

#endif
