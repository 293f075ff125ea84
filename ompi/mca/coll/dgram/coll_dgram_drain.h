/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * On a broken communicator, ranks receive a collective's messages and throw them away. That frees
 * their memory, and completes the sends that cannot be detached, such as those on shared memory.
 */
#ifndef MCA_COLL_DGRAM_DRAIN_H
#define MCA_COLL_DGRAM_DRAIN_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"

/*
 * Has the tags that were asked for drained soon, from opal_progress(). Probing drives progress, and
 * what runs then may need both the lock and a tick, so it cannot be done inside one.
 */
void coll_dgram_drain_soon(void);

/*
 * Returns `code`, for a call on `comm` that fails. It may be the last for a long time, so it first
 * releases the senders that it can. `comm` may be gone.
 */
int coll_dgram_drain_and_return(const ompi_communicator_t *comm, int code);

void coll_dgram_drain_stop(void);

#endif
