/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided work: rank 0 operates on rank 1's window under a shared lock, and then flushes. */
#include "test/bench/work.h"

#include "test/mpi/window.h"

#define TARGET 1
#define LONG_RUN 4096
#define SUSTAINED_RUN 65536 /* many batches, so that origin and target work side by side */

typedef void operation_t(trial_t *trial);

static window_t window;

static void open_window(trial_t *trial)
{
    window = window_open(MPI_WIN_FLAVOR_CREATE, MPI_COMM_WORLD, (size_t)trial->bytes);
    pattern_fill(window.memory, window.bytes, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window.win);
    }
}

static void close_window(void)
{
    if (world_rank == 0) {
        MPI_Win_unlock(TARGET, window.win);
    }
    window_close(&window);
}

static void put(trial_t *trial)
{
    MPI_Put(trial->out, trial->bytes, MPI_BYTE, TARGET, 0, trial->bytes, MPI_BYTE, window.win);
}

static void put_and_flush_locally(trial_t *trial)
{
    put(trial);
    MPI_Win_flush_local(TARGET, window.win);
}

static void put_and_wait(trial_t *trial)
{
    MPI_Request request;
    MPI_Rput(trial->out, trial->bytes, MPI_BYTE, TARGET, 0, trial->bytes, MPI_BYTE, window.win,
             &request);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Rput. */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void get(trial_t *trial)
{
    MPI_Get(trial->in, trial->bytes, MPI_BYTE, TARGET, 0, trial->bytes, MPI_BYTE, window.win);
}

static void fetch_and_add(trial_t *trial)
{
    MPI_Fetch_and_op(trial->out, trial->in, MPI_INT64_T, TARGET, 0, MPI_SUM, window.win);
}

static void compare_and_swap(trial_t *trial)
{
    MPI_Compare_and_swap(trial->out, trial->out, trial->in, MPI_INT64_T, TARGET, 0, window.win);
}

static void accumulate(trial_t *trial)
{
    int count = trial->bytes / (int)sizeof(int64_t);
    MPI_Accumulate(trial->out, count, MPI_INT64_T, TARGET, 0, count, MPI_INT64_T, MPI_SUM,
                   window.win);
}

/* The target takes its steps at once, and so waits inside MPI, as btl/tcp needs it to. */
static int flushed(operation_t *operation, trial_t *trial, int times)
{
    if (world_rank == 0) {
        for (int i = 0; i < times; i++) {
            operation(trial);
        }
        MPI_Win_flush(TARGET, window.win);
    }
    return times;
}

#define STEPS(operation)                                        \
    static int one_##operation(trial_t *trial)                  \
    {                                                           \
        return flushed(operation, trial, 1);                    \
    }                                                           \
    static int many_##operation(trial_t *trial)                 \
    {                                                           \
        return flushed(operation, trial, stream_window(trial)); \
    }                                                           \
    static int run_of_##operation(trial_t *trial)               \
    {                                                           \
        return flushed(operation, trial, LONG_RUN);             \
    }                                                           \
    static int sustained_##operation(trial_t *trial)            \
    {                                                           \
        return flushed(operation, trial, SUSTAINED_RUN);        \
    }

#define WORKS(name, operation)                                              \
    {name, one_##operation, open_window, close_window},                     \
        {name "s", many_##operation, open_window, close_window},            \
        {name "-run", run_of_##operation, open_window, close_window},       \
    {                                                                       \
        name "-sustained", sustained_##operation, open_window, close_window \
    }

STEPS(put)
STEPS(put_and_flush_locally)
STEPS(put_and_wait)
STEPS(get)
STEPS(fetch_and_add)
STEPS(compare_and_swap)
STEPS(accumulate)

const work_t window_works[] = {
    WORKS("put", put),
    WORKS("local-put", put_and_flush_locally),
    WORKS("request-put", put_and_wait),
    WORKS("get", get),
    WORKS("fetch-add", fetch_and_add),
    WORKS("swap", compare_and_swap),
    WORKS("accumulate", accumulate),
    {.name = NULL},
};
