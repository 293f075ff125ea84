/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that complete operations: each waits for ours, and leaves the rest to osc/rdma. */
#ifndef MCA_OSC_DGRAM_SYNC_H
#define MCA_OSC_DGRAM_SYNC_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

#define OSC_DGRAM_ALL_RANKS (-1)

void osc_dgram_sync_install(ompi_osc_base_module_t *module);

/* Waits for all that was started at one rank, or at all. Returns the window's state, unlocked. */
osc_dgram_window_t *osc_dgram_sync_drain(const ompi_win_t *win, int rank);

#endif
