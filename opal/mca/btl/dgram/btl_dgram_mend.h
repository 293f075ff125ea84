/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Open MPI 4's osc/rdma has three faults that show on any BTL with atomics. Offering it ours must
 * not break a job, so they are worked around here:
 *
 * - An accumulate that fetches, with a derived datatype, unpacks its result from the wrong place.
 *   Declining its atomics makes it use get and put.
 * - An accumulate of one element leaks a scratch buffer if the BTL cannot do the operation. Giving
 *   it somewhere to put the result avoids the buffer.
 * - To read what is attached to a dynamic window it takes a lock, and then waits for ever to share
 *   that same lock. Being told that the lock was free lets it go on, still holding it.
 */
#ifndef MCA_BTL_DGRAM_MEND_H
#define MCA_BTL_DGRAM_MEND_H

#include "opal/dgram/rma/rma.h"

/* Until this is called, the questions below all get false. Each is about the calling thread. */
void mca_btl_dgram_mend_windows(void);

bool mca_btl_dgram_mend_declines_atomics(void);

/* What is registered meanwhile holds the window's locks, and none of the user's data. */
bool mca_btl_dgram_mend_in_dynamic_create(void);

/* Give it every operation on such memory. True if this one asks to share a lock that it holds. */
bool mca_btl_dgram_mend_locks_again(const dgram_operation_t *operation);

#endif
