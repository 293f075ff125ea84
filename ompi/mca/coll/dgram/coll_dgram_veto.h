/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Failing both groups of MPI_Comm_spawn, MPI_Comm_accept and MPI_Comm_connect.
 *
 * Their leaders agree on a context id through the runtime, and a leader that cannot hear its group
 * answers for itself alone. Its members may have that id in use, and would take the other group's
 * messages for their own. A notice could come too late, or never. So the leader also says no in the
 * agreement's last round, which the whole of the other group waits for.
 */
#ifndef MCA_COLL_DGRAM_VETO_H
#define MCA_COLL_DGRAM_VETO_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* Call before the last round of the agreement on a new communicator. */
void coll_dgram_veto_prepare(const ompi_communicator_t *created);

/* With the lock held: a nonblocking collective has failed, and `result` is about to be filled. */
void coll_dgram_veto_cast(const void *result, const coll_dgram_error_t *error);

/* Call once the agreement on a new communicator is over, and before its constructor returns. */
void coll_dgram_veto_heed(coll_dgram_comm_t *state);

#endif
