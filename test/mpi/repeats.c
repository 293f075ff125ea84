/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs of small calls that differ only in their places, which take short cuts at both ends. */
#include "test/mpi/window.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define NEXT ((world_rank + 1) % world_size)
#define PREVIOUS ((world_rank + world_size - 1) % world_size)
#define WINDOW_BYTES (4 * KIB)
#define OPERAND_BYTES 16
#define RUNS 400
#define LONG_RUN 9000 /* more than a batch */
#define THREADS 4
#define ADDS_PER_THREAD 1000000

typedef struct call {
    MPI_Op op; /* MPI_OP_NULL for a put */
    MPI_Datatype type;
    int count;
} call_t;

static size_t draw(unsigned *seed, size_t bound)
{
    return (size_t)rand_r(seed) % bound;
}

/* Changes one thing, so that a short cut taken wrongly would show. */
static void vary(call_t *call, unsigned *seed)
{
    const MPI_Op ops[] = {MPI_OP_NULL, MPI_REPLACE, MPI_SUM, MPI_BXOR};
    const MPI_Datatype types[] = {MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T};
    size_t part = draw(seed, 3);
    if (part == 0) {
        call->op = ops[draw(seed, COUNT_OF(ops))];
    } else if (part == 1) {
        call->type = types[draw(seed, COUNT_OF(types))];
    } else {
        call->count = 3 - call->count;
    }
}

static void send_call(const window_t *window, call_t call, const uint8_t *operand, size_t offset)
{
    MPI_Aint at = window_at(window, NEXT, offset);
    if (call.op == MPI_OP_NULL) {
        MPI_Put(operand, call.count, call.type, NEXT, at, call.count, call.type, window->win);
    } else {
        MPI_Accumulate(operand, call.count, call.type, NEXT, at, call.count, call.type, call.op,
                       window->win);
    }
}

static void model_call(call_t call, const uint8_t *operand, uint8_t *memory)
{
    _Alignas(max_align_t) uint8_t value[OPERAND_BYTES];
    int width;
    MPI_Type_size(call.type, &width);
    size_t bytes = (size_t)width * (size_t)call.count;
    if (call.op == MPI_OP_NULL || call.op == MPI_REPLACE) {
        memcpy(memory, operand, bytes);
        return;
    }
    memcpy(value, memory, bytes);
    MPI_Reduce_local(operand, value, call.count, call.type, call.op);
    memcpy(memory, value, bytes);
}

/* It changes the form of the batch's last entry, and leaves no precedent of its own. */
static void interrupt(const window_t *window)
{
    static uint8_t ignored;
    MPI_Get(&ignored, 1, MPI_BYTE, NEXT, window_at(window, NEXT, 0), 1, MPI_BYTE, window->win);
}

/*
 * Makes a rank's calls, or if `model` is given, does to that what they should do.
 * Puts that overlap are beyond MPI, but small ones apply in order here.
 */
static void play(const window_t *window, int rank, uint8_t *model)
{
    unsigned seed = (unsigned)rank;
    call_t call = {MPI_SUM, MPI_UINT64_T, 1};
    for (uint64_t run = 0, serial = 0; run < RUNS; run++) {
        for (size_t left = run % 100 == 0 ? LONG_RUN : 1 + draw(&seed, 6); left > 0; left--) {
            _Alignas(max_align_t) uint8_t operand[OPERAND_BYTES];
            pattern_fill(operand, sizeof operand, serial++);
            size_t offset = draw(&seed, WINDOW_BYTES - OPERAND_BYTES);
            if (model != NULL) {
                model_call(call, operand, model + offset);
            } else {
                send_call(window, call, operand, offset);
            }
        }
        if (draw(&seed, 4) > 0) {
            vary(&call, &seed);
        } else if (model == NULL) {
            interrupt(window);
        }
    }
}

static void match_the_model(window_t *window)
{
    uint8_t *model = allocate(WINDOW_BYTES);
    MPI_Win_fence(0, window->win);
    play(window, world_rank, NULL);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    play(window, PREVIOUS, model);
    REQUIRE(memcmp(window->memory, model, WINDOW_BYTES) == 0);
    free(model);
}

static void varied(void)
{
    for_each_flavour(WINDOW_BYTES, match_the_model);
}

static int add(const window_t *window, int rank, MPI_Aint at, int operands)
{
    static const int32_t ones[] = {1, 1};
    return MPI_Accumulate(ones, operands, MPI_INT32_T, rank, at, 1, MPI_INT32_T, MPI_SUM,
                          window->win);
}

/* The same call with one mistake, on another rank and on another window. */
static void strays(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_ALLOCATE, MPI_COMM_WORLD, 2 * sizeof(int32_t));
    window_t closed = window_open(MPI_WIN_FLAVOR_ALLOCATE, MPI_COMM_WORLD, 2 * sizeof(int32_t));
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_set_errhandler(closed.win, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_SHARED, NEXT, 0, window.win);
    for (int i = 0; i < 3; i++) {
        REQUIRE(add(&window, NEXT, 4, 1) == MPI_SUCCESS);
    }
    REQUIRE(add(&window, NEXT, 5, 1) == MPI_ERR_RMA_RANGE);
    REQUIRE(add(&window, NEXT, 0, 2) == MPI_ERR_TRUNCATE);
    REQUIRE(add(&window, PREVIOUS, 0, 1) == MPI_ERR_RMA_SYNC);
    REQUIRE(add(&closed, NEXT, 0, 1) == MPI_ERR_RMA_SYNC);
    MPI_Win_unlock(NEXT, window.win);
    REQUIRE(add(&window, NEXT, 0, 1) == MPI_ERR_RMA_SYNC);
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(memcmp(window.memory, (int32_t[]){0, 3}, window.bytes) == 0);
    window_close(&closed);
    window_close(&window);
}

static void *add_many(void *window)
{
    for (int i = 0; i < ADDS_PER_THREAD; i++) {
        add(window, NEXT, 0, 1);
    }
    return NULL;
}

/* All write to one batch, so the short cut, which takes no lock, would lose some. */
static void threads(void)
{
    int level;
    MPI_Query_thread(&level);
    REQUIRE(level == MPI_THREAD_MULTIPLE);
    window_t window = window_open(MPI_WIN_FLAVOR_ALLOCATE, MPI_COMM_WORLD, sizeof(int32_t));
    pthread_t adders[THREADS];
    MPI_Win_fence(0, window.win);
    for (int i = 0; i < THREADS; i++) {
        REQUIRE(pthread_create(&adders[i], NULL, add_many, &window) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        REQUIRE(pthread_join(adders[i], NULL) == 0);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    REQUIRE(memcmp(window.memory, &(int32_t){THREADS * ADDS_PER_THREAD}, window.bytes) == 0);
    window_close(&window);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"varied", varied},
        {"strays", strays},
        {"threads", threads},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
