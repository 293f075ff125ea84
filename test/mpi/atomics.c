/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided atomics: that each applies exactly once, and gives what MPI's operation should. */
#include "test/mpi/window.h"

#include <malloc.h>
#include <string.h>

#define TURNS 20
#define ELEMENTS 40
#define WORLD MPI_COMM_WORLD

/* At the last rank, which with several to a host is not the one that holds the host's locks. */
typedef struct counters {
    int64_t fetched;
    int64_t swapped;
    int64_t locked;
    double summed;
    int32_t narrow;
    int32_t neighbour;
} counters_t;

#define AT(window, field) window_at(window, world_size - 1, offsetof(counters_t, field))

static void increment_by_swapping(const window_t *window)
{
    int64_t seen = 0;
    int64_t expected;
    do {
        expected = seen;
        int64_t next = expected + 1;
        MPI_Compare_and_swap(&next, &expected, &seen, MPI_INT64_T, world_size - 1,
                             AT(window, swapped), window->win);
        MPI_Win_flush(world_size - 1, window->win);
    } while (seen != expected);
}

static void increment_under_lock(const window_t *window)
{
    int owner = world_size - 1;
    int64_t value;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, window->win);
    MPI_Get(&value, 1, MPI_INT64_T, owner, AT(window, locked), 1, MPI_INT64_T, window->win);
    MPI_Win_flush(owner, window->win);
    value++;
    MPI_Put(&value, 1, MPI_INT64_T, owner, AT(window, locked), 1, MPI_INT64_T, window->win);
    MPI_Win_unlock(owner, window->win);
}

static void contend(window_t *window)
{
    const int owner = world_size - 1;
    const int64_t one = 1;
    const int32_t minus_one = -1;
    const double half = 0.5;
    int64_t tickets = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        int64_t ticket;
        MPI_Win_lock(MPI_LOCK_SHARED, owner, 0, window->win);
        MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, owner, AT(window, fetched), MPI_SUM,
                         window->win);
        MPI_Accumulate(&minus_one, 1, MPI_INT32_T, owner, AT(window, narrow), 1, MPI_INT32_T,
                       MPI_SUM, window->win);
        MPI_Accumulate(&half, 1, MPI_DOUBLE, owner, AT(window, summed), 1, MPI_DOUBLE, MPI_SUM,
                       window->win);
        increment_by_swapping(window);
        MPI_Win_unlock(owner, window->win);
        increment_under_lock(window);
        tickets += ticket;
    }
    int64_t total = (int64_t)TURNS * world_size;
    MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT64_T, MPI_SUM, WORLD);
    REQUIRE(tickets == total * (total - 1) / 2);
    if (world_rank == owner) {
        counters_t counters;
        memcpy(&counters, window->memory, sizeof counters);
        REQUIRE(counters.fetched == total && counters.swapped == total && counters.locked == total);
        REQUIRE(counters.narrow == -total && counters.neighbour == 0);
        REQUIRE((int64_t)(2 * counters.summed) == total);
    }
}

static void exactly_once(void)
{
    for_each_flavour(sizeof(counters_t), contend);
}

typedef struct reduction {
    MPI_Datatype type;
    MPI_Op op;
} reduction_t;

/* Random bits, except that as floats or doubles they are ordinary numbers. */
static void fill_operands(uint8_t *bytes, size_t length, uint64_t seed)
{
    pattern_fill(bytes, length, seed);
    for (size_t i = 3; i < length; i += 4) {
        bytes[i] = (bytes[i] & 0x80) | 0x40;
    }
}

/* Applies the reduction to the next rank's memory, in which `shape` lays out `count` elements. */
static void reduce_remotely(const window_t *window, reduction_t reduction, int count,
                            MPI_Datatype shape, int shapes)
{
    static uint64_t seed;
    _Alignas(8) uint8_t before[ELEMENTS * 8], operand[ELEMENTS * 8], seen[ELEMENTS * 8] = {0};
    int target = (world_rank + 1) % world_size;
    int size;
    MPI_Type_size(reduction.type, &size);
    size_t bytes = (size_t)size * (size_t)count;
    MPI_Aint at = window_at(window, target, 0);
    fill_operands(before, bytes, seed++);
    fill_operands(operand, bytes, seed++);
    MPI_Put(before, count, reduction.type, target, at, shapes, shape, window->win);
    MPI_Win_flush(target, window->win);
    MPI_Get_accumulate(operand, count, reduction.type, seen, count, reduction.type, target, at,
                       shapes, shape, reduction.op, window->win);
    MPI_Accumulate(operand, count, reduction.type, target, at, shapes, shape, reduction.op,
                   window->win);
    MPI_Win_flush(target, window->win);
    REQUIRE(memcmp(seen, before, bytes) == 0);
    MPI_Get(seen, count, reduction.type, target, at, shapes, shape, window->win);
    MPI_Win_flush(target, window->win);
    for (int i = 0; i < 2 && reduction.op != MPI_REPLACE; i++) {
        MPI_Reduce_local(operand, before, count, reduction.type, reduction.op);
    }
    REQUIRE(memcmp(seen, reduction.op == MPI_REPLACE ? operand : before, bytes) == 0);
}

static void reductions(void)
{
    const reduction_t table[] = {
        {MPI_INT64_T, MPI_SUM},   {MPI_INT32_T, MPI_SUM},     {MPI_INT16_T, MPI_BXOR},
        {MPI_UINT64_T, MPI_BAND}, {MPI_UINT32_T, MPI_BOR},    {MPI_UINT64_T, MPI_BXOR},
        {MPI_INT64_T, MPI_LAND},  {MPI_INT32_T, MPI_REPLACE}, {MPI_INT64_T, MPI_REPLACE},
        {MPI_UINT32_T, MPI_MAX},  {MPI_INT32_T, MPI_MAX},     {MPI_UINT32_T, MPI_MIN},
        {MPI_INT64_T, MPI_MIN},   {MPI_UINT32_T, MPI_PROD},   {MPI_DOUBLE, MPI_SUM},
        {MPI_FLOAT, MPI_MAX},     {MPI_C_COMPLEX, MPI_SUM},
    };
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    MPI_Win_lock_all(0, window.win);
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        MPI_Datatype every_other;
        MPI_Type_vector(4, 1, 2, table[i].type, &every_other);
        MPI_Type_commit(&every_other);
        reduce_remotely(&window, table[i], 1, table[i].type, 1);
        reduce_remotely(&window, table[i], ELEMENTS, table[i].type, ELEMENTS);
        reduce_remotely(&window, table[i], 4, every_other, 1);
        MPI_Type_free(&every_other);
    }
    MPI_Win_unlock_all(window.win);
    window_close(&window);
}

/* On a dynamic window, the first access also has to look up what is attached. */
static void fetch_strided_first(window_t *window)
{
    const int32_t ones[4] = {1, 1, 1, 1};
    int target = (world_rank + 1) % world_size;
    MPI_Datatype every_other;
    MPI_Type_vector(4, 1, 2, MPI_INT32_T, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win);
    for (int32_t turn = 0; turn < 2; turn++) {
        int32_t seen[4] = {-1, -1, -1, -1};
        MPI_Get_accumulate(ones, 4, MPI_INT32_T, seen, 4, MPI_INT32_T, target,
                           window_at(window, target, 0), 1, every_other, MPI_SUM, window->win);
        MPI_Win_flush(target, window->win);
        REQUIRE(seen[0] == turn && seen[3] == turn);
    }
    MPI_Win_unlock(target, window->win);
    MPI_Type_free(&every_other);
}

static void strided_first(void)
{
    for_each_flavour(KIB, fetch_strided_first);
}

static size_t heap_after_accumulating(const window_t *window, int times)
{
    const double one = 1;
    for (int i = 0; i < times; i++) {
        MPI_Accumulate(&one, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, MPI_SUM, window->win);
    }
    MPI_Win_flush(1, window->win);
    return mallinfo2().uordblks;
}

static void no_leak(void)
{
    const int times = 4000;
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    if (world_rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window.win);
        size_t before = heap_after_accumulating(&window, 500);
        REQUIRE(heap_after_accumulating(&window, times) < before + (size_t)times * 16);
        MPI_Win_unlock(1, window.win);
    }
    window_close(&window);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"exactly_once", exactly_once},
        {"reductions", reductions},
        {"strided_first", strided_first},
        {"no_leak", no_leak},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
