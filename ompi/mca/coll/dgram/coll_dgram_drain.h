/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ob1 cannot take back a send. So that a collective's sends to live ranks complete on a broken
 * communicator, those ranks receive the messages and throw them away.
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
