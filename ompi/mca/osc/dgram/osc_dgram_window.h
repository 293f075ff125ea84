/* SPDX-License-Identifier: BSD-3-Clause */

/* What osc/dgram keeps for a window, and the lock over all its state. */
#ifndef MCA_OSC_DGRAM_WINDOW_H
#define MCA_OSC_DGRAM_WINDOW_H

#include "ompi_config.h"

#include "opal/mca/btl/dgram/btl_dgram_rdma.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/win/win.h"

/* What each rank tells the others of its part of the window. */
typedef struct osc_dgram_part {
    uint64_t key;
    uint64_t base;
    uint64_t bytes;
    uint64_t unit;
} osc_dgram_part_t;

typedef struct osc_dgram_target {
    osc_dgram_part_t part;
    const mca_btl_dgram_endpoint_t *endpoint;
    bool is_self;
    uint32_t loans;       /* closed jobs that use a caller's buffer */
    uint64_t admitted_in; /* the epoch in which osc/rdma last allowed access to it */
    struct osc_dgram_job *open_batch;
    dgram_list_t line; /* see osc_dgram_queue.h */
} osc_dgram_target_t;

typedef struct osc_dgram_window {
    ompi_win_t *win;
    bool dynamic;
    uint32_t loans; /* of all targets */
    uint64_t epoch; /* from 1, it counts the calls that have ended one */
    dgram_list_t line;
    dgram_region_t *region;
    dgram_list_t empty_attachments;
    ompi_communicator_t *comm;
    ompi_osc_base_module_t stock; /* osc/rdma's functions */
    osc_dgram_target_t targets[];
} osc_dgram_window_t;

/* Taken with OPAL_THREAD_LOCK. It is never held while progress runs. */
extern opal_mutex_t osc_dgram_lock;

extern osc_dgram_window_t *osc_dgram_last_window;

/*
 * Turns a displacement into an address. False unless the part holds `span` bytes from `first` past
 * it. Only its owner knows what a dynamic window holds.
 */
static inline bool osc_dgram_window_locate(const osc_dgram_window_t *window,
                                           const osc_dgram_part_t *part, uintptr_t *address,
                                           ptrdiff_t first, size_t span)
{
    uint64_t offset = 0;
    uint64_t start = 0;
    if (OPAL_UNLIKELY(window->dynamic)) {
        return true;
    }
    if (__builtin_mul_overflow(*address, part->unit, &offset) ||
        __builtin_add_overflow(offset, first, &start) || start > part->bytes ||
        span > part->bytes - start) {
        return false;
    }
    *address = part->base + offset;
    return true;
}

/* These three need the lock. Adding returns false for want of memory. */
bool osc_dgram_window_add(osc_dgram_window_t *window);
void osc_dgram_window_remove(const osc_dgram_window_t *window);
__attribute__((cold)) osc_dgram_window_t *osc_dgram_window_search(const ompi_win_t *win);

/* Takes the lock, and returns the window's state, or NULL if it is not ours. */
static inline osc_dgram_window_t *osc_dgram_enter(const ompi_win_t *win)
{
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    osc_dgram_window_t *last = osc_dgram_last_window;
    return OPAL_LIKELY(last != NULL && last->win == win) ? last : osc_dgram_window_search(win);
}

static inline void osc_dgram_leave(void)
{
    OPAL_THREAD_UNLOCK(&osc_dgram_lock);
}

#endif
