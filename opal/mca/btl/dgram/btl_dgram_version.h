/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef MCA_BTL_DGRAM_VERSION_H
#define MCA_BTL_DGRAM_VERSION_H

#include <stdbool.h>

/*
 * Whether the running Open MPI is the one whose headers we were built with; if not, says so once
 * per host. Its internal structures may change in any release, so a component asks this before it
 * touches one, and on false returns OPAL_ERR_NOT_AVAILABLE from its register function.
 */
bool mca_btl_dgram_fits_open_mpi(void);

#endif
