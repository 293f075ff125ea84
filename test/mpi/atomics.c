/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided atomics: that each applies exactly once, in order, and with no other in between. */
#include "test/mpi/window.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define TURNS 20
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

/* Every rank, the owner too, adds to one array without waiting. No two may see the same value. */
static void add_in_a_stream(window_t *window)
{
    enum {
        WORDS = 10000,
        ADDS = 30
    };
    const int owner = world_size - 1;
    const MPI_Aint at = window_at(window, owner, 0);
    int64_t *ones = allocate(WORDS * sizeof *ones);
    int64_t *seen = allocate((size_t)ADDS * WORDS * sizeof *seen);
    for (size_t i = 0; i < WORDS; i++) {
        ones[i] = 1;
    }
    MPI_Win_lock_all(0, window->win);
    for (size_t add = 0; add < ADDS; add++) {
        MPI_Get_accumulate(ones, WORDS, MPI_INT64_T, seen + add * WORDS, WORDS, MPI_INT64_T, owner,
                           at, WORDS, MPI_INT64_T, MPI_SUM, window->win);
    }
    MPI_Win_unlock_all(window->win);
    for (size_t i = WORDS; i < (size_t)ADDS * WORDS; i++) {
        REQUIRE(seen[i] > seen[i - WORDS]);
    }
    for (size_t i = WORDS; i < (size_t)ADDS * WORDS; i++) {
        seen[i % WORDS] += seen[i];
    }
    MPI_Allreduce(MPI_IN_PLACE, seen, WORDS, MPI_INT64_T, MPI_SUM, WORLD);
    int64_t total = (int64_t)ADDS * world_size;
    for (size_t i = 0; i < WORDS; i++) {
        REQUIRE(seen[i] == total * (total - 1) / 2);
    }
    free(ones);
    free(seen);
}

static void streams(void)
{
    for_each_flavour(128 * KIB, add_in_a_stream);
}

/* Each step depends on the one before, and only the last is waited for. */
static void follow_one_another(window_t *window)
{
    enum {
        STEPS = 5000
    };
    static uint32_t expected[STEPS + 1], swapped[STEPS], seen[STEPS];
    const uint32_t three = 3;
    const int target = (world_rank + 1) % world_size;
    const MPI_Aint at = window_at(window, target, 0);
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window->win);
    for (size_t i = 0; i < STEPS; i++) {
        swapped[i] = expected[i] + 7;
        expected[i + 1] = swapped[i] * three;
        MPI_Compare_and_swap(&swapped[i], &expected[i], &seen[i], MPI_UINT32_T, target, at,
                             window->win);
        MPI_Accumulate(&three, 1, MPI_UINT32_T, target, at, 1, MPI_UINT32_T, MPI_PROD, window->win);
    }
    uint32_t last = 0;
    MPI_Request requests[2];
    MPI_Raccumulate(&three, 1, MPI_UINT32_T, target, at, 1, MPI_UINT32_T, MPI_SUM, window->win,
                    &requests[0]);
    MPI_Rget_accumulate(NULL, 0, MPI_UINT32_T, &last, 1, MPI_UINT32_T, target, at, 1, MPI_UINT32_T,
                        MPI_NO_OP, window->win, &requests[1]);
    for (int done = 0; !done;) {
        MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    }
    REQUIRE(last == expected[STEPS] + three);
    MPI_Win_unlock(target, window->win);
    REQUIRE(memcmp(seen, expected, sizeof seen) == 0);
}

static void order(void)
{
    for_each_flavour(KIB, follow_one_another);
}

/* Only the type's own bytes are compared and changed, at an odd address. */
static void swap_widths(void)
{
    MPI_Datatype types[] = {MPI_BYTE, MPI_INT16_T, MPI_DATATYPE_NULL, MPI_INT64_T};
    MPI_Type_dup(MPI_INT32_T, &types[2]);
    const uint8_t zeros[8] = {0};
    const uint8_t ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    const uint8_t twos[8] = {2, 2, 2, 2, 2, 2, 2, 2};
    const int target = (world_rank + 1) % world_size;
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const size_t width = (size_t)1 << i;
        const MPI_Aint at = (MPI_Aint)(16 * i + 1);
        uint8_t seen[2][9] = {{9}, {9}};
        MPI_Win_fence(0, window.win);
        MPI_Compare_and_swap(ones, zeros, seen[0], types[i], target, at, window.win);
        MPI_Compare_and_swap(twos, zeros, seen[1], types[i], target, at, window.win);
        MPI_Win_fence(0, window.win);
        REQUIRE(seen[0][0] == 0 && memcmp(seen[1], ones, width) == 0 && seen[1][width] == 0);
        REQUIRE(memcmp(window.memory + at, ones, width) == 0 && (window.memory + at)[width] == 0);
    }
    MPI_Type_free(&types[2]);
    window_close(&window);
}

/* One isolated element after another, with 60 MB of entries before the flush. */
static size_t heap_after_accumulating(const window_t *window, int times)
{
    static const double zeros[100];
    MPI_Datatype every_other;
    MPI_Type_vector(100, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < times; i++) {
        MPI_Accumulate(zeros, 100, MPI_DOUBLE, 1, 0, 1, every_other, MPI_SUM, window->win);
    }
    MPI_Win_flush(1, window->win);
    MPI_Type_free(&every_other);
    return mallinfo2().uordblks;
}

static void bounded_memory(void)
{
    size_t peak = peak_memory();
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, 2 * KIB);
    if (world_rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
        size_t heap = heap_after_accumulating(&window, 1);
        REQUIRE(heap_after_accumulating(&window, 50000) < heap + 24 * MIB);
        MPI_Win_unlock(1, window.win);
    } else {
        sleep_seconds(0.1);
    }
    window_close(&window);
    require_growth_below(peak, 40 * MIB);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"exactly_once", exactly_once},
        {"streams", streams},
        {"order", order},
        {"swap_widths", swap_widths},
        {"bounded_memory", bounded_memory},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
