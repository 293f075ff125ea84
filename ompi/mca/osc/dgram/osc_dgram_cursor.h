/* SPDX-License-Identifier: BSD-3-Clause */

/* Walks through a buffer of any datatype, here or at a target, by its contiguous runs. */
#ifndef MCA_OSC_DGRAM_CURSOR_H
#define MCA_OSC_DGRAM_CURSOR_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/dgram/rma/regions.h"

#define OSC_DGRAM_RUNS_AT_ONCE 32

/* With a count of 0, the rest may be anything. */
typedef struct osc_dgram_buffer {
    uintptr_t address;
    int count;
    ompi_datatype_t *type;
} osc_dgram_buffer_t;

static inline size_t osc_dgram_buffer_bytes(const osc_dgram_buffer_t *buffer)
{
    return buffer->count > 0 ? (size_t)buffer->count * buffer->type->super.size : 0;
}

typedef struct osc_dgram_cursor {
    dgram_memory_t run; /* what is left of it; empty only at the end */
    bool scattered;     /* if not, the rest is unused */
    bool exhausted;
    uint32_t next;
    uint32_t count;
    struct iovec runs[OSC_DGRAM_RUNS_AT_ONCE];
    opal_convertor_t convertor;
} osc_dgram_cursor_t;

void osc_dgram_cursor_open(osc_dgram_cursor_t *cursor, const osc_dgram_buffer_t *buffer);
void osc_dgram_cursor_close(osc_dgram_cursor_t *cursor);

/* Moves over `most` bytes or the rest of the run, whichever is less, and returns them. */
dgram_memory_t osc_dgram_cursor_take(osc_dgram_cursor_t *cursor, size_t most);

#endif
