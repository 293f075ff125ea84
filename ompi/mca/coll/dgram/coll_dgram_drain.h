/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ob1 cannot take back a send. So that a collective's sends to live ranks complete on a broken
 * communicator, those ranks receive the messages and throw them away.
 */
#ifndef MCA_COLL_DGRAM_DRAIN_H
#define MCA_COLL_DGRAM_DRAIN_H

/*
 * Has the tags that were asked for drained soon, from opal_progress(). Probing drives progress, and
 * what runs then may need both the lock and a tick, so it cannot be done inside one.
 */
void coll_dgram_drain_soon(void);

/* Returns `code`. For a call that fails at once, and so would never drive progress. */
int coll_dgram_drain_and_return(int code);

void coll_dgram_drain_stop(void);

#endif
