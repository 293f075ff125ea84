/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * osc/monitoring keeps the functions of one of osc/rdma's windows, and calls them for all. So
 * beneath it every such window, ours or not, gets the same ones, which look up whose it is.
 */
#ifndef MCA_OSC_DGRAM_ROUTE_H
#define MCA_OSC_DGRAM_ROUTE_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

/* `module` has osc/rdma's functions, and `ours` those for a window that was taken over. */
void osc_dgram_route_install(ompi_osc_base_module_t *module, const ompi_osc_base_module_t *ours);

#endif
