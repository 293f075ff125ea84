/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory of a dynamic window. Its region has the ranges, and the window the empty ones. */
#ifndef MCA_OSC_DGRAM_ATTACH_H
#define MCA_OSC_DGRAM_ATTACH_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

void osc_dgram_attach_install(ompi_osc_base_module_t *module);

/* Call it at the window's end. */
void osc_dgram_attach_forget(osc_dgram_window_t *window);

#endif
