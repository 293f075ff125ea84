/* SPDX-License-Identifier: BSD-3-Clause */

/* The counters as lines of statistics and as MPI_T performance variables, and the map of paths. */
#ifndef MCA_BTL_DGRAM_STATS_H
#define MCA_BTL_DGRAM_STATS_H

#include "opal/mca/btl/dgram/btl_dgram.h"

void mca_btl_dgram_stats_register(void);
void mca_btl_dgram_stats_report(const dgram_counters_t *values);

/* Writes what was asked for at exit. `map_prefix` may be NULL. */
void mca_btl_dgram_stats_finish(bool final_line, const char *map_prefix);

#endif
