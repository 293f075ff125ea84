/* SPDX-License-Identifier: BSD-3-Clause */

/* Put, get and the accumulate family. */
#ifndef MCA_OSC_DGRAM_ACCESS_H
#define MCA_OSC_DGRAM_ACCESS_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

void osc_dgram_access_install(ompi_osc_base_module_t *module);

#endif
