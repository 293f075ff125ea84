/* SPDX-License-Identifier: BSD-3-Clause */

/* Where an operation lands, when it leaves, and what a wrong one gets. */
#include "test/mpi/window.h"

#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NEXT ((world_rank + 1) % world_size)

static int put_one(const window_t *window, MPI_Aint at)
{
    static const int32_t one = 1;
    return MPI_Put(&one, 1, MPI_INT32_T, NEXT, at, 1, MPI_INT32_T, window->win);
}

static void only_in_epochs(window_t *window)
{
    MPI_Aint at = window_at(window, NEXT, 0);
    MPI_Group group;
    MPI_Win_get_group(window->win, &group);
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN);
    REQUIRE(put_one(window, at) == MPI_ERR_RMA_SYNC);
    REQUIRE(MPI_Win_flush(NEXT, window->win) == MPI_ERR_RMA_SYNC);
    MPI_Win_lock(MPI_LOCK_SHARED, NEXT, 0, window->win);
    REQUIRE(put_one(window, at) == MPI_SUCCESS);
    MPI_Win_unlock(NEXT, window->win);
    REQUIRE(put_one(window, at) == MPI_ERR_RMA_SYNC);
    MPI_Win_lock_all(0, window->win);
    REQUIRE(put_one(window, at) == MPI_SUCCESS);
    MPI_Win_unlock_all(window->win);
    REQUIRE(put_one(window, at) == MPI_ERR_RMA_SYNC);
    MPI_Win_fence(0, window->win);
    REQUIRE(put_one(window, at) == MPI_SUCCESS);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    REQUIRE(put_one(window, at) == MPI_ERR_RMA_SYNC);
    MPI_Win_post(group, 0, window->win);
    MPI_Win_start(group, 0, window->win);
    REQUIRE(put_one(window, at) == MPI_SUCCESS);
    MPI_Win_complete(window->win);
    MPI_Win_wait(window->win);
    REQUIRE(put_one(window, at) == MPI_ERR_RMA_SYNC);
    MPI_Group_free(&group);
}

static void epochs(void)
{
    for_each_flavour(KIB, only_in_epochs);
}

static void ranges(void)
{
    const int behind = -1;
    int32_t values[3] = {1, 1, 1};
    MPI_Datatype backwards;
    MPI_Type_create_indexed_block(1, 1, &behind, MPI_INT32_T, &backwards);
    MPI_Type_commit(&backwards);
    window_t window = window_open(MPI_WIN_FLAVOR_ALLOCATE, WORLD, 16);
    MPI_Win win = window.win;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Win_attach(win, values, sizeof values) == MPI_ERR_RMA_FLAVOR);
    REQUIRE(MPI_Win_detach(win, window.memory) == MPI_ERR_RMA_FLAVOR);
    MPI_Win_fence(0, win);
    REQUIRE(put_one(&window, 13) == MPI_ERR_RMA_RANGE);
    REQUIRE(put_one(&window, INT64_MAX) == MPI_ERR_RMA_RANGE);
    REQUIRE(MPI_Put(values, 1, MPI_INT32_T, NEXT, 3, 1, backwards, win) == MPI_ERR_RMA_RANGE);
    REQUIRE(MPI_Put(values, 3, MPI_INT32_T, NEXT, 0, 2, MPI_INT32_T, win) == MPI_ERR_TRUNCATE);
    REQUIRE(MPI_Get(values, 2, MPI_INT32_T, NEXT, 0, 3, MPI_INT32_T, win) == MPI_ERR_TRUNCATE);
    REQUIRE(MPI_Put(values, 1, MPI_INT32_T, NEXT, 16, 1, backwards, win) == MPI_SUCCESS);
    REQUIRE(MPI_Put(values, 1, MPI_INT32_T, NEXT, 0, 2, MPI_INT32_T, win) == MPI_SUCCESS);
    REQUIRE(MPI_Put(NULL, 0, MPI_INT32_T, NEXT, 99, 0, MPI_INT32_T, win) == MPI_SUCCESS);
    MPI_Win_fence(0, win);
    REQUIRE(memcmp(window.memory, (int32_t[]){1, 0, 0, 1}, 16) == 0);
    MPI_Win_fence(0, win);

    /* With fewer operands than elements, the rest are only fetched. */
    int32_t seen[4];
    MPI_Get_accumulate(values, 2, MPI_INT32_T, seen, 4, MPI_INT32_T, NEXT, 0, 4, MPI_INT32_T,
                       MPI_SUM, win);
    MPI_Win_fence(0, win);
    REQUIRE(memcmp(seen, (int32_t[]){1, 0, 0, 1}, 16) == 0);
    REQUIRE(memcmp(window.memory, (int32_t[]){2, 1, 0, 1}, 16) == 0);
    window_close(&window);
    MPI_Type_free(&backwards);
}

/* Rank 0 has no memory, and each other rank has its own size and displacement unit. */
static void uneven(void)
{
    const int64_t mark = 1000 + world_rank;
    int unit = world_rank * world_size * (int)sizeof mark;
    int64_t *memory = NULL;
    MPI_Win win;
    MPI_Win_allocate((MPI_Aint)unit * world_size, unit > 0 ? unit : 1, MPI_INFO_NULL, WORLD,
                     &memory, &win);
    MPI_Win_fence(0, win);
    for (int target = 1; target < world_size; target++) {
        MPI_Put(&mark, 1, MPI_INT64_T, target, world_rank, 1, MPI_INT64_T, win);
    }
    MPI_Win_fence(0, win);
    for (int origin = 0; world_rank > 0 && origin < world_size; origin++) {
        REQUIRE(memory[(size_t)origin * (size_t)unit / sizeof mark] == 1000 + origin);
    }
    MPI_Win_free(&win);
}

/* Each word is attached alone, and one put runs through them all. */
static void attachments(void)
{
    enum {
        WORDS = 300
    };
    static int64_t words[WORDS];
    int64_t values[WORDS];
    MPI_Aint here;
    MPI_Aint there;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    for (int i = 0; i < WORDS; i++) {
        REQUIRE(MPI_Win_attach(win, &words[i * 7 % WORDS], sizeof *words) == MPI_SUCCESS);
    }
    REQUIRE(MPI_Win_attach(win, (char *)words + 4, 8) == MPI_ERR_RMA_ATTACH);
    REQUIRE(MPI_Win_detach(win, (char *)words + 4) == MPI_ERR_BASE);
    MPI_Get_address(words, &here);
    MPI_Sendrecv(&here, 1, MPI_AINT, (world_rank + world_size - 1) % world_size, 0, &there, 1,
                 MPI_AINT, NEXT, 0, WORLD, MPI_STATUS_IGNORE);
    pattern_fill(values, sizeof values, 1);
    MPI_Win_fence(0, win);
    MPI_Put(values, WORDS, MPI_INT64_T, NEXT, there, WORDS, MPI_INT64_T, win);
    MPI_Win_fence(0, win);
    pattern_check(words, sizeof words, 1);
    for (int i = 0; i < WORDS; i++) {
        REQUIRE(MPI_Win_detach(win, &words[i]) == MPI_SUCCESS);
    }
    MPI_Win_free(&win);
}

/* A rank's share of an array may be empty, and then starts where the next one does. */
static void empty_attachments(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_DYNAMIC, WORLD, KIB);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Win_attach(window.win, window.memory, 0) == MPI_SUCCESS);
    REQUIRE(MPI_Win_attach(window.win, window.memory + KIB, 0) == MPI_SUCCESS);
    REQUIRE(MPI_Win_attach(window.win, &window, 0) == MPI_SUCCESS);
    REQUIRE(MPI_Win_detach(window.win, window.memory + KIB) == MPI_SUCCESS);
    REQUIRE(MPI_Win_detach(window.win, window.memory + KIB) == MPI_ERR_BASE);
    REQUIRE(MPI_Win_detach(window.win, window.memory) == MPI_SUCCESS);
    MPI_Win_fence(0, window.win);
    put_one(&window, window_at(&window, NEXT, 0));
    MPI_Win_fence(0, window.win);
    REQUIRE(window.memory[0] == 1);
    window_close(&window);
}

/* Makes no MPI call. */
static void watch_for_byte(const volatile uint8_t *byte)
{
    for (double deadline = seconds_now() + 20; *byte == 0; sleep_seconds(0.001)) {
        REQUIRE(seconds_now() < deadline);
    }
}

/* A request that fetches is there to overlap that with work, so it starts with no further call. */
static void requests_start_alone(void)
{
    const uint8_t one = 1;
    uint8_t seen[2] = {0};
    MPI_Request requests[4];
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    MPI_Win win = window.win;
    window.memory[0] = 1;
    MPI_Win_lock_all(0, win);
    MPI_Barrier(WORLD);
    MPI_Rget(&seen[0], 1, MPI_UINT8_T, NEXT, 0, 1, MPI_UINT8_T, win, &requests[0]);
    watch_for_byte(&seen[0]);
    MPI_Rput(&one, 1, MPI_UINT8_T, NEXT, 1, 1, MPI_UINT8_T, win, &requests[1]);
    MPI_Raccumulate(&one, 1, MPI_UINT8_T, NEXT, 2, 1, MPI_UINT8_T, MPI_SUM, win, &requests[2]);
    MPI_Rget_accumulate(&one, 1, MPI_UINT8_T, &seen[1], 1, MPI_UINT8_T, NEXT, 3, 1, MPI_UINT8_T,
                        MPI_SUM, win, &requests[3]);
    for (size_t i = 1; i <= 3; i++) {
        watch_for_byte(&window.memory[i]);
    }
    for (int done = 0; !done;) {
        MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Win_unlock_all(win);
    window_close(&window);
}

static void put_with_no_answer(const window_t *window)
{
    uint8_t value = 1;
    MPI_Request request;
    lab("cut proto=udp");
    MPI_Put(&value, 1, MPI_UINT8_T, 1, 0, 1, MPI_UINT8_T, window->win);
    MPI_Win_flush_local(1, window->win);
    value = 2;
    MPI_Accumulate(&value, 1, MPI_UINT8_T, 1, 1, 1, MPI_UINT8_T, MPI_SUM, window->win);
    MPI_Win_flush_local_all(window->win);
    value = 3;
    MPI_Rput(&value, 1, MPI_UINT8_T, 1, 2, 1, MPI_UINT8_T, window->win, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    value = 0;
    lab("mend");
}

/* Copied data is complete locally with no answer. Buffers that are still in use are waited for. */
static void local_completion(void)
{
    static uint8_t large[MIB];
    uint8_t seen[3] = {0};
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, MIB);
    MPI_Win_lock_all(0, window.win);
    MPI_Barrier(WORLD);
    if (world_rank == 0) {
        MPI_Get(seen, 3, MPI_UINT8_T, 1, 0, 3, MPI_UINT8_T, window.win);
        MPI_Win_flush(1, window.win);
        put_with_no_answer(&window);
        MPI_Win_flush(1, window.win);
        MPI_Get(seen, 3, MPI_UINT8_T, 1, 0, 3, MPI_UINT8_T, window.win);
        MPI_Win_flush_local(1, window.win);
        REQUIRE(seen[0] == 1 && seen[1] == 2 && seen[2] == 3);
        memset(large, 7, sizeof large);
        MPI_Put(large, MIB, MPI_UINT8_T, 1, 0, MIB, MPI_UINT8_T, window.win);
        MPI_Win_flush_local_all(window.win);
        memset(large, 0, sizeof large);
    }
    MPI_Win_unlock_all(window.win);
    MPI_Barrier(WORLD);
    REQUIRE(world_rank != 1 || window.memory[MIB - 1] == 7);
    window_close(&window);
}

/* Nobody flushes: any call that makes progress sends what is waiting. */
static void unflushed(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    MPI_Win_lock_all(0, window.win);
    put_one(&window, 0);
    double deadline = seconds_now() + 20;
    while (*(volatile uint8_t *)window.memory == 0) {
        MPI_Win_sync(window.win);
        REQUIRE(seconds_now() < deadline);
    }
    MPI_Barrier(WORLD);
    MPI_Win_unlock_all(window.win);
    window_close(&window);
}

/* MPI does not promise it, but mpi4py's tests free the result's buffer before they synchronise. */
static void at_once_on_itself(window_t *window)
{
    const int32_t ones[KIB] = {1};
    int32_t seen[KIB] = {0};
    MPI_Aint at = window_at(window, world_rank, 0);
    MPI_Win_fence(0, window->win);
    MPI_Put(ones, KIB, MPI_INT32_T, world_rank, at, KIB, MPI_INT32_T, window->win);
    MPI_Fetch_and_op(ones, seen, MPI_INT32_T, world_rank, at, MPI_SUM, window->win);
    REQUIRE(seen[0] == 1);
    MPI_Get_accumulate(ones, KIB, MPI_INT32_T, seen, KIB, MPI_INT32_T, world_rank, at, KIB,
                       MPI_INT32_T, MPI_SUM, window->win);
    REQUIRE(seen[0] == 2);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
}

static void own_memory(void)
{
    for_each_flavour(4 * KIB, at_once_on_itself);
}

/* Programs do this, and MPI_Finalize() has to cope. */
static void never_freed(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    MPI_Win_lock_all(0, window.win);
    put_one(&window, 0);
}

static void beyond_the_attached(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_DYNAMIC, WORLD, KIB);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, window.win);
    if (world_rank == 0) {
        put_one(&window, window_at(&window, NEXT, 0));
        put_one(&window, window_at(&window, NEXT, KIB - 3));
    }
    MPI_Win_fence(0, window.win);
    fail("the put completed");
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"epochs", epochs},
        {"ranges", ranges},
        {"uneven", uneven},
        {"empty_attachments", empty_attachments},
        {"requests_start_alone", requests_start_alone},
        {"local_completion", local_completion},
        {"attachments", attachments},
        {"unflushed", unflushed},
        {"own_memory", own_memory},
        {"never_freed", never_freed},
        {"beyond_the_attached", beyond_the_attached},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
