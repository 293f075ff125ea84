/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lets a blocking probe look again only when there may be something new. Each look uses up one of
 * the 32-bit numbers by which ob1 orders posted receives, and a spin would soon wrap them round.
 */
#ifndef MCA_COLL_DGRAM_ARRIVAL_H
#define MCA_COLL_DGRAM_ARRIVAL_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"

/* Changes after ob1 has been handed a message. Counting starts at the first call. */
uint32_t coll_dgram_arrivals(void);

/* Changes it anyway. */
void coll_dgram_arrivals_stir(void);

#endif
