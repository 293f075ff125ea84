/* SPDX-License-Identifier: BSD-3-Clause */

/* The requests of MPI_Rput and its kin. */
#ifndef MCA_OSC_DGRAM_REQUEST_H
#define MCA_OSC_DGRAM_REQUEST_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

/*
 * Makes a request that completes once the caller's buffers are free, which for copied data is at
 * once. Otherwise it sends what was started at this rank, since the caller means to work meanwhile.
 */
int osc_dgram_request_make(ompi_win_t *win, int rank, ompi_request_t **made);

#endif
