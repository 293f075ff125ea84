/* SPDX-License-Identifier: BSD-3-Clause */

/* Cuts an access of any size and shape into entries of batches, and large transfers. */
#ifndef MCA_OSC_DGRAM_CUT_H
#define MCA_OSC_DGRAM_CUT_H

#include "ompi/mca/osc/dgram/osc_dgram_cursor.h"
#include "ompi/mca/osc/dgram/osc_dgram_window.h"

/* A longer run of a put or a get is not copied into a batch. */
#define OSC_DGRAM_SMALL_BYTES (8 * DGRAM_KIB)

/* Any of MPI's operations but compare and swap. It fetches if `result` is not empty. */
typedef struct osc_dgram_access {
    osc_dgram_buffer_t operands;
    osc_dgram_buffer_t result;
    osc_dgram_buffer_t remote;
    const struct ompi_op_t *op; /* NULL for a put or a get */
    uint8_t action;
    uint8_t element;
} osc_dgram_access_t;

static inline bool osc_dgram_is_alike(osc_dgram_buffer_t local, osc_dgram_buffer_t remote)
{
    return local.type == remote.type && local.count == remote.count;
}

/* Needs the lock, and may drop it meanwhile. Returns an MPI error code. */
int osc_dgram_cut(osc_dgram_window_t *window, osc_dgram_target_t *target,
                  const osc_dgram_access_t *access);

#endif
