/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * On a broken communicator an algorithm runs to its end on data that never arrived. A user's
 * reduction might follow that data as pointers or lengths, so algorithms get a copy of the
 * operation, which is disarmed before the first request is failed.
 */
#ifndef MCA_COLL_DGRAM_OP_H
#define MCA_COLL_DGRAM_OP_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* Lives as long as the communicator. */
ompi_op_t *coll_dgram_op_copy(coll_dgram_comm_t *state, const ompi_op_t *op);

static inline ompi_op_t *coll_dgram_op_guard(coll_dgram_comm_t *state, ompi_op_t *op)
{
    return ompi_op_is_intrinsic(op) ? op : coll_dgram_op_copy(state, op);
}

/* With the lock held. */
void coll_dgram_ops_disarm(coll_dgram_comm_t *state);

#endif
