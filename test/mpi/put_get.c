/* SPDX-License-Identifier: BSD-3-Clause */

/* Every byte of puts and gets, in each window flavour and synchronisation mode. */
#include "test/mpi/window.h"

#include "opal/dgram/rma/rma.h"

#include <stdlib.h>
#include <string.h>

#define SLOT_BYTES (72 * KIB)
#define WORLD MPI_COMM_WORLD

typedef enum sync_mode {
    FENCE,
    POST_START,
    LOCK_EXCLUSIVE,
    LOCK_SHARED,
    LOCK_ALL,
    REQUESTS,
    MODES
} sync_mode_t;

static void open_epoch(const window_t *window, sync_mode_t mode)
{
    if (mode == FENCE) {
        MPI_Win_fence(0, window->win);
    } else if (mode == POST_START) {
        MPI_Group group;
        MPI_Win_get_group(window->win, &group);
        MPI_Win_post(group, 0, window->win);
        MPI_Win_start(group, 0, window->win);
        MPI_Group_free(&group);
    } else if (mode >= LOCK_ALL) {
        MPI_Win_lock_all(0, window->win);
    }
}

static void close_epoch(const window_t *window, sync_mode_t mode)
{
    if (mode == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    } else if (mode == POST_START) {
        MPI_Win_complete(window->win);
        MPI_Win_wait(window->win);
    } else {
        if (mode >= LOCK_ALL) {
            MPI_Win_flush_all(window->win);
            MPI_Win_unlock_all(window->win);
        }
        MPI_Barrier(window->comm);
    }
}

static void move(const window_t *window, sync_mode_t mode, bool put, uint8_t *local, int bytes,
                 int target, MPI_Aint at)
{
    bool locks = mode == LOCK_EXCLUSIVE || mode == LOCK_SHARED;
    if (locks) {
        MPI_Win_lock(mode == LOCK_SHARED ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                     window->win);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (put && mode == REQUESTS) {
        MPI_Rput(local, bytes, MPI_BYTE, target, at, bytes, MPI_BYTE, window->win, &request);
    } else if (mode == REQUESTS) {
        MPI_Rget(local, bytes, MPI_BYTE, target, at, bytes, MPI_BYTE, window->win, &request);
    } else if (put) {
        MPI_Put(local, bytes, MPI_BYTE, target, at, bytes, MPI_BYTE, window->win);
    } else {
        MPI_Get(local, bytes, MPI_BYTE, target, at, bytes, MPI_BYTE, window->win);
    }
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    if (locks) {
        MPI_Win_unlock(target, window->win);
    }
}

static uint64_t seed_of(uint64_t round, int origin, int target)
{
    return round << 16 | (uint64_t)origin << 8 | (uint64_t)target;
}

/* Each rank fills the end of its slot at every rank, itself included, and then reads it back. */
static void exchange(const window_t *window, sync_mode_t mode, size_t bytes)
{
    static uint64_t round;
    size_t slot = window->bytes / (size_t)window->size;
    size_t offset = slot * (size_t)(window->rank + 1) - bytes;
    uint8_t *local = allocate(bytes * (size_t)window->size);
    round++;
    open_epoch(window, mode);
    for (int target = 0; target < window->size; target++) {
        uint8_t *part = local + bytes * (size_t)target;
        pattern_fill(part, bytes, seed_of(round, window->rank, target));
        move(window, mode, true, part, (int)bytes, target, window_at(window, target, offset));
    }
    close_epoch(window, mode);
    for (int origin = 0; origin < window->size; origin++) {
        pattern_check(window->memory + slot * (size_t)(origin + 1) - bytes, bytes,
                      seed_of(round, origin, window->rank));
    }
    memset(local, 0, bytes * (size_t)window->size);
    open_epoch(window, mode);
    for (int target = 0; target < window->size; target++) {
        move(window, mode, false, local + bytes * (size_t)target, (int)bytes, target,
             window_at(window, target, offset));
    }
    close_epoch(window, mode);
    for (int target = 0; target < window->size; target++) {
        pattern_check(local + bytes * (size_t)target, bytes, seed_of(round, window->rank, target));
    }
    free(local);
}

static void in_every_mode(window_t *window)
{
    const size_t sizes[] = {1, 1024, SLOT_BYTES};
    for (sync_mode_t mode = FENCE; mode < MODES; mode++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            exchange(window, mode, sizes[i]);
        }
    }
}

static void modes(void)
{
    for_each_flavour(SLOT_BYTES * (size_t)world_size, in_every_mode);
}

static void within(MPI_Comm comm, int flavour)
{
    int size;
    MPI_Comm_size(comm, &size);
    window_t window = window_open(flavour, comm, SLOT_BYTES * (size_t)size);
    exchange(&window, FENCE, 1000);
    exchange(&window, LOCK_EXCLUSIVE, 1000);
    window_close(&window);
}

static void small_groups(void)
{
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    within(host, MPI_WIN_FLAVOR_SHARED);
    within(host, MPI_WIN_FLAVOR_ALLOCATE);
    within(host, MPI_WIN_FLAVOR_CREATE);
    within(MPI_COMM_SELF, MPI_WIN_FLAVOR_CREATE);
    MPI_Comm_free(&host);
}

/* Windows on different BTLs are open at once, and each is used after another has been made. */
static void side_by_side(void)
{
    MPI_Comm host;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    window_t near = window_open(MPI_WIN_FLAVOR_CREATE, host, KIB * (size_t)world_size);
    window_t far = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB * (size_t)world_size);
    exchange(&near, LOCK_ALL, 100);
    within(host, MPI_WIN_FLAVOR_DYNAMIC);
    exchange(&far, LOCK_ALL, 100);

    /* osc/rdma by itself does not notice this mistake, so the window is with osc/dgram. */
    int value = 0;
    MPI_Win_set_errhandler(far.win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, far.win);
    REQUIRE(MPI_Put(&value, 2, MPI_BYTE, 0, 0, 1, MPI_BYTE, far.win) == MPI_ERR_TRUNCATE);
    MPI_Win_unlock_all(far.win);
    window_close(&near);
    window_close(&far);
    MPI_Comm_free(&host);
}

static void one_window(void)
{
    within(WORLD, MPI_WIN_FLAVOR_CREATE);
}

static void large(void)
{
    const size_t sizes[] = {DGRAM_PIECE_BYTES - 1, DGRAM_PIECE_BYTES, DGRAM_PIECE_BYTES + 1,
                            2 * DGRAM_PIECE_BYTES, 20 * MIB + 3};
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, 21 * MIB * (size_t)world_size);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        exchange(&window, LOCK_ALL, sizes[i]);
    }
    window_close(&window);
}

/* Its blocks fill several batches. */
static void strided(void)
{
    const int blocks = 5 * DGRAM_OPERATIONS_MAX;
    const size_t bytes = (size_t)blocks * sizeof(uint64_t);
    int target = (world_rank + 1) % world_size;
    uint64_t *local = allocate(bytes);
    MPI_Datatype every_other;
    MPI_Type_vector(blocks, 1, 2, MPI_UINT64_T, &every_other);
    MPI_Type_commit(&every_other);
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, 2 * bytes);
    pattern_fill(local, bytes, 1);
    MPI_Win_fence(0, window.win);
    MPI_Put(local, blocks, MPI_UINT64_T, target, 0, 1, every_other, window.win);
    MPI_Win_fence(0, window.win);
    const uint64_t *memory = (const uint64_t *)(void *)window.memory;
    for (size_t i = 0; i < (size_t)blocks; i++) {
        REQUIRE(memory[2 * i] == local[i] && memory[2 * i + 1] == 0);
        local[i] = 0;
    }
    MPI_Get(local, blocks, MPI_UINT64_T, target, 0, 1, every_other, window.win);
    MPI_Win_fence(0, window.win);
    pattern_check(local, bytes, 1);
    window_close(&window);
    MPI_Type_free(&every_other);
    free(local);
}

/* Blocks too long for a batch, and more of them than may be under way at once. */
static void many_transfers(void)
{
    const int blocks = 2 * DGRAM_OPERATIONS_MAX;
    const int length = 8200;
    const size_t bytes = (size_t)blocks * (size_t)length;
    int target = (world_rank + 1) % world_size;
    uint8_t *local = allocate(bytes);
    MPI_Datatype spaced;
    MPI_Type_vector(blocks, length, length + 1, MPI_BYTE, &spaced);
    MPI_Type_commit(&spaced);
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, bytes + (size_t)blocks);
    pattern_fill(local, bytes, 1);
    MPI_Win_fence(0, window.win);
    MPI_Put(local, (int)bytes, MPI_BYTE, target, 0, 1, spaced, window.win);
    MPI_Win_fence(0, window.win);
    REQUIRE(window.memory[length] == 0 && window.memory[length + 1] == local[length]);
    memset(local, 0, bytes);
    MPI_Get(local, (int)bytes, MPI_BYTE, target, 0, 1, spaced, window.win);
    MPI_Win_fence(0, window.win);
    pattern_check(local, bytes, 1);
    window_close(&window);
    MPI_Type_free(&spaced);
    free(local);
}

/* The memory is unmapped at once, while the reply that was read from it may be unacknowledged. */
static void short_lived(void)
{
    for (int i = 0; i < 10; i++) {
        window_t window =
            window_open(MPI_WIN_FLAVOR_CREATE, WORLD, DGRAM_PIECE_BYTES * (size_t)world_size);
        exchange(&window, FENCE, DGRAM_PIECE_BYTES);
        window_close(&window);
    }
}

static void visit_absent_rank(const window_t *window)
{
    const int64_t one = 1;
    const size_t bytes = window->bytes - sizeof one;
    uint8_t *local = allocate(bytes);
    pattern_fill(local, bytes, 1);
    sleep_seconds(0.02);
    move(window, LOCK_EXCLUSIVE, true, local, (int)bytes, 1, window_at(window, 1, sizeof one));
    memset(local, 0, bytes);
    move(window, LOCK_SHARED, false, local, (int)bytes, 1, window_at(window, 1, sizeof one));
    pattern_check(local, bytes, 1);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 1, window_at(window, 1, 0), 1, MPI_INT64_T, MPI_SUM,
                   window->win);
    MPI_Win_unlock(1, window->win);
    free(local);
}

/* Rank 1 makes no MPI call until rank 0's last operation shows in its memory. */
static void while_target_computes(window_t *window)
{
    if (world_rank == 0) {
        visit_absent_rank(window);
    } else if (world_rank == 1) {
        double deadline = seconds_now() + 20;
        while (*(volatile uint8_t *)window->memory == 0) {
            REQUIRE(seconds_now() < deadline);
        }
    }
}

static void absent_target(void)
{
    for_each_flavour(MIB, while_target_computes);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"modes", modes},
        {"small_groups", small_groups},
        {"one_window", one_window},
        {"side_by_side", side_by_side},
        {"large", large},
        {"strided", strided},
        {"many_transfers", many_transfers},
        {"short_lived", short_lived},
        {"absent_target", absent_target},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
