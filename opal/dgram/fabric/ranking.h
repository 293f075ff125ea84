/* SPDX-License-Identifier: BSD-3-Clause */

/* The order in which a rank prefers its addresses. */
#ifndef DGRAM_RANKING_H
#define DGRAM_RANKING_H

#include "opal/dgram/fabric/private.h"

/*
 * Sorts loopback last, then faster first, then nearer to the calling thread's binding, and keeps
 * the order of equals. `load_topology` may be NULL, and is called only to compare cards.
 */
void dgram_rank_candidates(dgram_candidate_t *candidates, size_t count,
                           struct hwloc_topology *(*load_topology)(void));

#endif
