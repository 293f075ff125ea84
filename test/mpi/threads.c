/* SPDX-License-Identifier: BSD-3-Clause */

/* Eight threads in each rank, all calling MPI at once. Run with OMPI_MPI_THREAD_LEVEL=3. */
#include "test/mpi/window.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 8
#define ROUNDS 40
#define LARGEST (600 * KIB)

typedef struct worker {
    pthread_t thread;
    int index;
    MPI_Comm comm; /* its own */
    uint8_t *out;
    uint8_t *in;
    void (*round)(struct worker *worker, uint64_t number);
} worker_t;

static window_t window;

static void *work(void *argument)
{
    worker_t *worker = argument;
    for (uint64_t number = 0; number < ROUNDS; number++) {
        worker->round(worker, number * THREADS + (uint64_t)worker->index);
    }
    return NULL;
}

static void in_all_threads(void (*round)(worker_t *worker, uint64_t number))
{
    worker_t workers[THREADS];
    int level;
    MPI_Query_thread(&level);
    REQUIRE(level == MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker_t){
            .index = i, .out = allocate(LARGEST), .in = allocate(LARGEST), .round = round};
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    }
    for (int i = 0; i < THREADS; i++) {
        REQUIRE(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_free(&workers[i].comm);
        free(workers[i].out);
        free(workers[i].in);
    }
}

static int size_for(uint64_t number)
{
    const int sizes[] = {0, 8, 200, 1500, 9000, 70000, LARGEST};
    return sizes[number % COUNT_OF(sizes)];
}

/* All threads share one communicator, and so one sequence of ob1's. */
static void pass_on(worker_t *worker, uint64_t number)
{
    int bytes = size_for(number);
    pattern_fill(worker->out, (size_t)bytes, number);
    MPI_Sendrecv(worker->out, bytes, MPI_BYTE, (world_rank + 1) % world_size, worker->index,
                 worker->in, bytes, MPI_BYTE, (world_rank + world_size - 1) % world_size,
                 worker->index, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pattern_check(worker->in, (size_t)bytes, number);
}

static void messages(void)
{
    in_all_threads(pass_on);
}

static void combine(worker_t *worker, uint64_t number)
{
    int root = (int)(number / THREADS) % world_size;
    int bytes = size_for(number);
    uint64_t sum = number;
    pattern_fill(worker->in, (size_t)bytes, world_rank == root ? number : number + 1);
    MPI_Bcast(worker->in, bytes, MPI_BYTE, root, worker->comm);
    pattern_check(worker->in, (size_t)bytes, number);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, worker->comm);
    REQUIRE(sum == number * (uint64_t)world_size);
}

static void collectives(void)
{
    in_all_threads(combine);
}

/* The window is a counter, and then a slot for each thread of the rank before. */
static void visit(worker_t *worker, uint64_t number)
{
    const int64_t one = 1;
    int target = (world_rank + 1) % world_size;
    int bytes = size_for(number);
    MPI_Aint slot = window_at(&window, target, sizeof one + (size_t)worker->index * LARGEST);
    int64_t before;
    pattern_fill(worker->out, (size_t)bytes, number);
    MPI_Put(worker->out, bytes, MPI_BYTE, target, slot, bytes, MPI_BYTE, window.win);
    MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 0, 0, MPI_SUM, window.win);
    MPI_Win_flush_all(window.win);
    MPI_Get(worker->in, bytes, MPI_BYTE, target, slot, bytes, MPI_BYTE, window.win);
    MPI_Win_flush(target, window.win);
    pattern_check(worker->in, (size_t)bytes, number);
}

static void one_sided(void)
{
    window =
        window_open(MPI_WIN_FLAVOR_CREATE, MPI_COMM_WORLD, sizeof(int64_t) + THREADS * LARGEST);
    MPI_Win_lock_all(0, window.win);
    in_all_threads(visit);
    MPI_Win_unlock_all(window.win);
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t count = *(const int64_t *)(void *)window.memory;
    REQUIRE(count == (world_rank == 0 ? (int64_t)THREADS * ROUNDS * world_size : 0));
    window_close(&window);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"messages", messages},
        {"collectives", collectives},
        {"one_sided", one_sided},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
