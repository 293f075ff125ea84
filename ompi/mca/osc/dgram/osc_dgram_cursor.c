/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_cursor.h"

#include "opal/dgram/util/units.h"

static void find_run(osc_dgram_cursor_t *cursor)
{
    while (cursor->run.bytes == 0 && (cursor->next < cursor->count || !cursor->exhausted)) {
        if (cursor->next < cursor->count) {
            const struct iovec *run = &cursor->runs[cursor->next++];
            cursor->run = (dgram_memory_t){run->iov_base, run->iov_len};
        } else {
            size_t bytes = 0;
            cursor->next = 0;
            cursor->count = OSC_DGRAM_RUNS_AT_ONCE;
            cursor->exhausted =
                opal_convertor_raw(&cursor->convertor, cursor->runs, &cursor->count, &bytes) != 0;
        }
    }
}

void osc_dgram_cursor_open(osc_dgram_cursor_t *cursor, const osc_dgram_buffer_t *buffer)
{
    size_t bytes = osc_dgram_buffer_bytes(buffer);
    cursor->scattered =
        bytes > 0 && !ompi_datatype_is_contiguous_memory_layout(buffer->type, buffer->count);
    if (!cursor->scattered) {
        uintptr_t start = bytes > 0 ? buffer->address + (uintptr_t)buffer->type->super.true_lb : 0;
        cursor->run = (dgram_memory_t){(uint8_t *)start, bytes};
        return;
    }
    OBJ_CONSTRUCT(&cursor->convertor, opal_convertor_t);
    (void)opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &buffer->type->super,
                                                   (size_t)buffer->count, (void *)buffer->address,
                                                   0, &cursor->convertor);
    cursor->run.bytes = cursor->next = cursor->count = 0;
    cursor->exhausted = false;
    find_run(cursor);
}

void osc_dgram_cursor_close(osc_dgram_cursor_t *cursor)
{
    if (cursor->scattered) {
        OBJ_DESTRUCT(&cursor->convertor);
    }
}

dgram_memory_t osc_dgram_cursor_take(osc_dgram_cursor_t *cursor, size_t most)
{
    dgram_memory_t taken = {cursor->run.base, dgram_min(cursor->run.bytes, most)};
    cursor->run = (dgram_memory_t){taken.base + taken.bytes, cursor->run.bytes - taken.bytes};
    if (cursor->scattered) {
        find_run(cursor);
    }
    return taken;
}
