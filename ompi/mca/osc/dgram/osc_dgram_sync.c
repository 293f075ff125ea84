/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_sync.h"

#include "ompi/mca/osc/dgram/osc_dgram_queue.h"

/* MPI_Win_flush() passes on any rank. osc/rdma knows what to say to a bad one. */
static bool is_member(const osc_dgram_window_t *window, int rank)
{
    return rank >= 0 && rank < ompi_comm_size(window->comm);
}

static dgram_list_t *line_for(osc_dgram_window_t *window, int rank)
{
    return is_member(window, rank) ? &window->targets[rank].line : &window->line;
}

osc_dgram_window_t *osc_dgram_sync_drain(const ompi_win_t *win, int rank)
{
    osc_dgram_window_t *window = osc_dgram_enter(win);
    osc_dgram_queue_wait(line_for(window, rank));
    osc_dgram_leave();
    return window;
}

/* After this, the next access to each target is put to osc/rdma again. */
static int end_epoch(const ompi_win_t *win, int status)
{
    osc_dgram_enter(win)->epoch++;
    osc_dgram_leave();
    return status;
}

static int fence(int assertion, ompi_win_t *win)
{
    const osc_dgram_window_t *window = osc_dgram_sync_drain(win, OSC_DGRAM_ALL_RANKS);
    return end_epoch(win, window->stock.osc_fence(assertion, win));
}

static int complete(ompi_win_t *win)
{
    return end_epoch(win, osc_dgram_sync_drain(win, OSC_DGRAM_ALL_RANKS)->stock.osc_complete(win));
}

static int unlock(int rank, ompi_win_t *win)
{
    return end_epoch(win, osc_dgram_sync_drain(win, rank)->stock.osc_unlock(rank, win));
}

static int unlock_all(ompi_win_t *win)
{
    const osc_dgram_window_t *window = osc_dgram_sync_drain(win, OSC_DGRAM_ALL_RANKS);
    return end_epoch(win, window->stock.osc_unlock_all(win));
}

/* osc/rdma only checks the epoch and calls progress once, which it can do while the reply comes. */
static int flush(int rank, ompi_win_t *win)
{
    const osc_dgram_window_t *window = osc_dgram_enter(win);
    osc_dgram_queue_send();
    osc_dgram_leave();
    int status = rank == OSC_DGRAM_ALL_RANKS ? window->stock.osc_flush_all(win)
                                             : window->stock.osc_flush(rank, win);
    (void)osc_dgram_sync_drain(win, rank);
    return status;
}

static int flush_all(ompi_win_t *win)
{
    return flush(OSC_DGRAM_ALL_RANKS, win);
}

/* Whether jobs are under way, and none of them uses a caller's buffer. False for a bad rank. */
static bool is_all_copied(const osc_dgram_window_t *window, int rank)
{
    if (!is_member(window, rank)) {
        return rank == OSC_DGRAM_ALL_RANKS && window->loans == 0 &&
               !dgram_list_empty(&window->line);
    }
    const osc_dgram_target_t *target = &window->targets[rank];
    return target->loans == 0 && !dgram_list_empty(&target->line);
}

/* Copied data needs no answer. With nothing under way, the caller may be polling for progress. */
static int flush_local(int rank, ompi_win_t *win)
{
    osc_dgram_window_t *window = osc_dgram_enter(win);
    osc_dgram_queue_send();
    bool done = is_all_copied(window, rank) && !osc_dgram_queue_is_backed_up();
    osc_dgram_leave();
    return done ? OMPI_SUCCESS : flush(rank, win);
}

static int flush_local_all(ompi_win_t *win)
{
    return flush_local(OSC_DGRAM_ALL_RANKS, win);
}

void osc_dgram_sync_install(ompi_osc_base_module_t *module)
{
    module->osc_fence = fence;
    module->osc_complete = complete;
    module->osc_unlock = unlock;
    module->osc_unlock_all = unlock_all;
    module->osc_flush = flush;
    module->osc_flush_all = flush_all;
    module->osc_flush_local = flush_local;
    module->osc_flush_local_all = flush_local_all;
}
