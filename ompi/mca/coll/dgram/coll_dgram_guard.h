/* SPDX-License-Identifier: BSD-3-Clause */

/* The request guard: what coll/dgram puts in front of ob1 and of the Wait and Test calls. */
#ifndef MCA_COLL_DGRAM_GUARD_H
#define MCA_COLL_DGRAM_GUARD_H

void coll_dgram_pml_guard(void);

/* In its place: only finds out who is waited on, and stays out of sends and receives. */
void coll_dgram_pml_watch(void);

void coll_dgram_waits_open(void);
void coll_dgram_waits_close(void);

#endif
