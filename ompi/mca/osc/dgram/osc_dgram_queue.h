/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Jobs, from their start until they are in effect at their target. A job is a batch or one large
 * transfer. A target's open batch leaves when it is full, or at the next progress.
 *
 * Each job stands in two lines, its target's and its window's. To wait for all that was started
 * so far is to join a line and reach its front, so threads that start more hold nobody up.
 *
 * Every function needs the lock, and may drop it meanwhile.
 */
#ifndef MCA_OSC_DGRAM_QUEUE_H
#define MCA_OSC_DGRAM_QUEUE_H

#include "ompi/mca/osc/dgram/osc_dgram_window.h"

typedef struct osc_dgram_place {
    dgram_list_t link;
    void (*reached)(struct osc_dgram_place *place); /* runs with the lock; NULL for a job */
} osc_dgram_place_t;

/* What a small put or accumulate was turned into. See osc_dgram_repeat.h. */
typedef struct osc_dgram_precedent {
    const struct ompi_op_t *op; /* NULL for a put */
    const struct ompi_datatype_t *type;
    int count;
    uint32_t form;
    size_t bytes;
    bool counted; /* towards DGRAM_BATCH_ENTRIES */
} osc_dgram_precedent_t;

typedef struct osc_dgram_job {
    dgram_batch_t batch;
    osc_dgram_precedent_t precedent;
    dgram_operation_t operation;
    osc_dgram_window_t *window;
    osc_dgram_target_t *target;
    osc_dgram_place_t in_window;
    osc_dgram_place_t at_target;
    dgram_list_t unsent_link;
} osc_dgram_job_t;

/* Call the first for each new window, and the second when it is gone. */
void osc_dgram_queue_retain(void);
void osc_dgram_queue_release(void);

dgram_batch_t *osc_dgram_queue_make_room(osc_dgram_window_t *window, osc_dgram_target_t *target,
                                         dgram_demand_t demand);

/* The target's open batch, with room for one more entry. NULL for want of memory. */
static inline dgram_batch_t *
osc_dgram_queue_batch(osc_dgram_window_t *window, osc_dgram_target_t *target, dgram_demand_t demand)
{
    osc_dgram_job_t *job = target->open_batch;
    return OPAL_LIKELY(job != NULL && dgram_batch_has_room(&job->batch, demand))
               ? &job->batch
               : osc_dgram_queue_make_room(window, target, demand);
}

void osc_dgram_queue_close_batch(osc_dgram_target_t *target);

/*
 * Call it after each access. One to this process takes effect before its call returns, as with any
 * other component, and some programs count on that.
 */
static inline void osc_dgram_queue_end_access(osc_dgram_target_t *target)
{
    if (OPAL_UNLIKELY(target->is_self)) {
        osc_dgram_queue_close_batch(target);
    }
}

/* Starts a put or a get that works on `local` itself. False for want of memory. */
bool osc_dgram_queue_transfer(osc_dgram_window_t *window, osc_dgram_target_t *target,
                              dgram_rma_tag_t tag, uint64_t address, dgram_memory_t local);

/* Whether it reads or fills a caller's buffer. */
static inline bool osc_dgram_job_borrows(const osc_dgram_job_t *job)
{
    return job->operation.tag != DGRAM_TAG_BATCH || job->batch.fetched_bytes > 0;
}

/* Whether any job for this target does. */
static inline bool osc_dgram_queue_borrows(const osc_dgram_target_t *target)
{
    return target->loans > 0 ||
           (target->open_batch != NULL && osc_dgram_job_borrows(target->open_batch));
}

/* These send one target's open batch, and every one. */
void osc_dgram_queue_send_to(osc_dgram_target_t *target);
void osc_dgram_queue_send(void);

/* Whether the transport has left jobs waiting, until progress retires others. */
bool osc_dgram_queue_is_backed_up(void);

void osc_dgram_queue_join(dgram_list_t *line, osc_dgram_place_t *place);

/* Returns once the jobs that are now in the line are over. */
void osc_dgram_queue_wait(dgram_list_t *line);

#endif
