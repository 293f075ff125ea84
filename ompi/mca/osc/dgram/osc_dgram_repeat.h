/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A short cut for a small put or accumulate that differs only in its places from the last in its
 * target's open batch. The checks of the operation and the type still hold, and so does that of the
 * epoch, whose end would have closed the batch.
 */
#ifndef MCA_OSC_DGRAM_REPEAT_H
#define MCA_OSC_DGRAM_REPEAT_H

#include "ompi/mca/osc/dgram/osc_dgram_arithmetic.h"
#include "ompi/mca/osc/dgram/osc_dgram_cut.h"
#include "ompi/mca/osc/dgram/osc_dgram_queue.h"

/* For a job's last entry, which fetches nothing and is `bytes` of one type on both sides. */
static inline void osc_dgram_repeat_note(osc_dgram_job_t *job, const osc_dgram_access_t *access,
                                         dgram_entry_t entry, size_t bytes)
{
    job->precedent = (osc_dgram_precedent_t){
        .op = access->op,
        .type = access->remote.type,
        .count = access->remote.count,
        .form = job->batch.last_form,
        .bytes = bytes,
        .counted = dgram_word_action_of(&osc_dgram_arithmetic, entry) == DGRAM_WORD_NONE};
}

static inline bool osc_dgram_repeat_matches(const osc_dgram_precedent_t *last, const ompi_op_t *op,
                                            osc_dgram_access_t access)
{
    return last->type == access.remote.type && last->op == op &&
           last->count == access.remote.count && osc_dgram_is_alike(access.operands, access.remote);
}

/* False if it did nothing, as for any mistake. Threads need the lock, and take the long way. */
static inline __attribute__((always_inline)) bool
osc_dgram_repeat(const ompi_win_t *win, int rank, const ompi_op_t *op, osc_dgram_access_t access)
{
    const osc_dgram_window_t *window =
        OPAL_UNLIKELY(opal_using_threads()) ? NULL : osc_dgram_last_window;
    if (OPAL_UNLIKELY(window == NULL || window->win != win)) {
        return false;
    }
    const osc_dgram_target_t *target = &window->targets[rank];
    osc_dgram_job_t *job = target->open_batch;
    if (OPAL_UNLIKELY(job == NULL || !osc_dgram_repeat_matches(&job->precedent, op, access) ||
                      job->precedent.form != job->batch.last_form)) {
        return false;
    }
    const size_t bytes = job->precedent.bytes;
    uintptr_t address = access.remote.address;
    bool fits = dgram_batch_has_room(&job->batch, (dgram_demand_t){.operand_bytes = bytes}) &&
                osc_dgram_window_locate(window, &target->part, &address, 0, bytes);
    uint8_t *operands = fits ? dgram_batch_repeat(&job->batch, address, bytes) : NULL;
    if (OPAL_UNLIKELY(operands == NULL)) {
        return false;
    }
    if (OPAL_UNLIKELY(job->precedent.counted)) {
        job->batch.entry_count++;
    }
    dgram_copy(operands, (const uint8_t *)access.operands.address, bytes);
    return true;
}

#endif
