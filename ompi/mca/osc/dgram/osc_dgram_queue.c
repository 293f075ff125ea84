/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_queue.h"

#include "opal/dgram/transport/one_sided.h"
#include "opal/runtime/opal_progress.h"

#include <stdatomic.h>

/* Beyond this much in jobs, a call waits for some to end. */
#define BUDGET_BYTES (16 * DGRAM_MIB)

static dgram_pool_t pool;
static size_t window_count;

/* Unsent jobs. Closed ones wait, in order, for the transport to take them. */
static dgram_list_t open_jobs = {&open_jobs, &open_jobs};
static dgram_list_t closed_jobs = {&closed_jobs, &closed_jobs};
static atomic_bool any_unsent; /* read without the lock */

static osc_dgram_job_t *job_of(dgram_list_t *unsent_link)
{
    return DGRAM_CONTAINER(unsent_link, osc_dgram_job_t, unsent_link);
}

static void advance(dgram_list_t *line)
{
    DGRAM_LIST_FOREACH (link, line) {
        osc_dgram_place_t *place = DGRAM_CONTAINER(link, osc_dgram_place_t, link);
        if (place->reached == NULL) {
            break;
        }
        dgram_list_remove(link);
        place->reached(place);
    }
}

void osc_dgram_queue_join(dgram_list_t *line, osc_dgram_place_t *place)
{
    dgram_list_append(line, &place->link);
    advance(line);
}

static void retire(osc_dgram_job_t *job)
{
    job->target->loans -= osc_dgram_job_borrows(job);
    job->window->loans -= osc_dgram_job_borrows(job);
    mca_btl_dgram_rdma_check(job->target->endpoint, &job->operation);
    dgram_list_remove(&job->at_target.link);
    dgram_list_remove(&job->in_window.link);
    advance(&job->target->line);
    advance(&job->window->line);
    dgram_batch_free(&job->batch, &pool);
    dgram_pool_put(&pool, job, sizeof *job);
}

static void on_completed(dgram_operation_t *operation)
{
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    retire(DGRAM_CONTAINER(operation, osc_dgram_job_t, operation));
    osc_dgram_leave();
}

static void close_job(osc_dgram_job_t *job)
{
    job->target->loans += osc_dgram_job_borrows(job);
    job->window->loans += osc_dgram_job_borrows(job);
    dgram_list_remove(&job->unsent_link);
    if (job->target->is_self) {
        dgram_transport_apply_here(mca_btl_dgram_transport, &job->operation);
        retire(job);
    } else {
        dgram_list_append(&closed_jobs, &job->unsent_link);
    }
}

void osc_dgram_queue_close_batch(osc_dgram_target_t *target)
{
    osc_dgram_job_t *job = target->open_batch;
    target->open_batch = NULL;
    if (job != NULL) {
        close_job(job);
    }
}

/* A job may complete in another thread at once, but that thread then waits for the lock. */
static void send_closed(void)
{
    DGRAM_LIST_FOREACH (link, &closed_jobs) {
        osc_dgram_job_t *job = job_of(link);
        if (!mca_btl_dgram_rdma_start(job->target->endpoint, &job->operation)) {
            break;
        }
        dgram_list_remove(link);
    }
    atomic_store_explicit(&any_unsent,
                          !dgram_list_empty(&open_jobs) || !dgram_list_empty(&closed_jobs),
                          memory_order_relaxed);
}

void osc_dgram_queue_send_to(osc_dgram_target_t *target)
{
    osc_dgram_queue_close_batch(target);
    send_closed();
}

void osc_dgram_queue_send(void)
{
    DGRAM_LIST_FOREACH (link, &open_jobs) {
        osc_dgram_queue_close_batch(job_of(link)->target);
    }
    send_closed();
}

bool osc_dgram_queue_is_backed_up(void)
{
    return !dgram_list_empty(&closed_jobs);
}

/* A window that is never freed leaves this registered beyond the transport's end. */
static int progress(void)
{
    if (atomic_load_explicit(&any_unsent, memory_order_relaxed) &&
        mca_btl_dgram_transport != NULL && OPAL_THREAD_TRYLOCK(&osc_dgram_lock) == 0) {
        osc_dgram_queue_send();
        osc_dgram_leave();
    }
    return 0;
}

void osc_dgram_queue_retain(void)
{
    if (window_count++ == 0) {
        (void)opal_progress_register(progress);
    }
}

void osc_dgram_queue_release(void)
{
    if (--window_count == 0) {
        (void)opal_progress_unregister(progress);
        dgram_pool_drain(&pool);
    }
}

static void keep_to_budget(void)
{
    while (pool.used_bytes >= BUDGET_BYTES) {
        osc_dgram_queue_send();
        osc_dgram_leave();
        opal_progress();
        OPAL_THREAD_LOCK(&osc_dgram_lock);
    }
}

static osc_dgram_job_t *make_job(osc_dgram_window_t *window, osc_dgram_target_t *target,
                                 dgram_rma_tag_t tag)
{
    osc_dgram_job_t *job = dgram_pool_get(&pool, sizeof *job);
    if (job == NULL) {
        return NULL;
    }
    *job = (osc_dgram_job_t){.operation = {.tag = tag,
                                           .key = target->part.key,
                                           .batch = &job->batch,
                                           .completed = on_completed},
                             .window = window,
                             .target = target};
    dgram_list_append(&window->line, &job->in_window.link);
    dgram_list_append(&target->line, &job->at_target.link);
    dgram_list_append(&open_jobs, &job->unsent_link);
    atomic_store_explicit(&any_unsent, true, memory_order_relaxed);
    return job;
}

dgram_batch_t *osc_dgram_queue_make_room(osc_dgram_window_t *window, osc_dgram_target_t *target,
                                         dgram_demand_t demand)
{
    keep_to_budget();
    if (target->open_batch != NULL && !dgram_batch_may_take(&target->open_batch->batch, demand)) {
        osc_dgram_queue_send_to(target);
    }
    if (target->open_batch == NULL) {
        target->open_batch = make_job(window, target, DGRAM_TAG_BATCH);
    }
    osc_dgram_job_t *job = target->open_batch;
    return job != NULL && dgram_batch_grow(&job->batch, &pool, demand) ? &job->batch : NULL;
}

bool osc_dgram_queue_transfer(osc_dgram_window_t *window, osc_dgram_target_t *target,
                              dgram_rma_tag_t tag, uint64_t address, dgram_memory_t local)
{
    keep_to_budget();
    osc_dgram_queue_close_batch(target);
    osc_dgram_job_t *job = make_job(window, target, tag);
    if (job != NULL) {
        job->operation.address = address;
        job->operation.local = local.base;
        job->operation.bytes = local.bytes;
        close_job(job);
    }
    send_closed();
    return job != NULL;
}

typedef struct waiter {
    osc_dgram_place_t place;
    atomic_bool over;
} waiter_t;

static void end_wait(osc_dgram_place_t *place)
{
    atomic_store_explicit(&DGRAM_CONTAINER(place, waiter_t, place)->over, true,
                          memory_order_release);
}

void osc_dgram_queue_wait(dgram_list_t *line)
{
    waiter_t waiter = {.place.reached = end_wait};
    osc_dgram_queue_send();
    osc_dgram_queue_join(line, &waiter.place);
    osc_dgram_leave();
    while (!atomic_load_explicit(&waiter.over, memory_order_acquire)) {
        opal_progress();
    }
    OPAL_THREAD_LOCK(&osc_dgram_lock);
}
