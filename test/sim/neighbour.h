/* SPDX-License-Identifier: BSD-3-Clause */

/* A TCP flow from outside, which shares the switch's port towards host 0 and never runs dry. */
#ifndef SIM_NEIGHBOUR_H
#define SIM_NEIGHBOUR_H

#include "test/sim/network.h"

typedef enum sim_neighbour_kind {
    SIM_RENO,
    SIM_CUBIC,
    /* Linux keeps only two bursts in its own host's queue, and BBR about as much in any. */
    SIM_MODEST,
} sim_neighbour_kind_t;

/* There is one at a time. It must be stopped before the world ends. */
void sim_neighbour_start(sim_neighbour_kind_t kind);
void sim_neighbour_stop(void);

uint64_t sim_neighbour_bytes_delivered(void);

#endif
