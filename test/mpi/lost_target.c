/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Rank 1's host is cut off and rank 1 never calls MPI again, so it is for rank 0 to notice. Errors
 * are set to return, and still each scenario but the last two must end the job.
 */
#include "test/mpi/window.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static window_t open_window(void)
{
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, WORLD, KIB);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    return window;
}

/* The pause lets everything be acknowledged, so that only a wait can reveal the loss. */
static void lose_rank_1(void)
{
    MPI_Barrier(WORLD);
    sleep_seconds(0.05);
    if (world_rank == 0) {
        lab("cut host=h2");
    } else {
        sleep_seconds(30);
        fail("nobody ended the job");
    }
}

static MPI_Group the_other(void)
{
    MPI_Group world;
    MPI_Group other;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &world_rank, &other);
    return other;
}

static void get(void)
{
    window_t window = open_window();
    int value;
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
    lose_rank_1();
    MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window.win);
    fail("the flush returned %d", MPI_Win_flush(1, window.win));
}

/* It never flushes, so it comes to wait for memory. */
static void accumulate(void)
{
    static const int values[KIB / sizeof(int)];
    window_t window = open_window();
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
    lose_rank_1();
    for (size_t i = 0; i < 100 * KIB; i++) {
        REQUIRE(MPI_Accumulate(values, COUNT_OF(values), MPI_INT, 1, 0, COUNT_OF(values), MPI_INT,
                               MPI_SUM, window.win) == MPI_SUCCESS);
    }
    fail("100 MiB were queued for a lost rank");
}

static void wait_for_origin(void)
{
    window_t window = open_window();
    if (world_rank == 0) {
        MPI_Win_post(the_other(), 0, window.win);
    }
    lose_rank_1();
    fail("the wait returned %d", MPI_Win_wait(window.win));
}

static void wait_for_post(void)
{
    window_t window = open_window();
    if (world_rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window.win);
        MPI_Win_unlock(1, window.win);
    }
    lose_rank_1();
    fail("the start returned %d", MPI_Win_start(the_other(), 0, window.win));
}

/* Rank 0 has sent the holder nothing, and spins on its own memory. */
static void wait_for_lock(void)
{
    window_t window = open_window();
    if (world_rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win);
    }
    lose_rank_1();
    fail("the lock returned %d", MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
}

/* A window that has been freed leaves no tie behind, although another is open. */
static void after_free(void)
{
    window_t own = window_open(MPI_WIN_FLAVOR_CREATE, MPI_COMM_SELF, KIB);
    window_t window = open_window();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1 - world_rank, 0, window.win);
    MPI_Win_unlock(1 - world_rank, window.win);
    window_close(&window);
    MPI_Barrier(WORLD);
    sleep_seconds(0.05);
    if (world_rank == 0) {
        lab("cut host=h2");
    }
    for (double end = seconds_now() + 1; seconds_now() < end; usleep(1000)) {
        int found;
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    }
    if (world_rank == 0) {
        lab("mend");
    }
    window_close(&own);
}

/*
 * Ranks 2 and 3 of four are parted, and have never used each other's memory. A success would say
 * that all access to the window is over, which neither can know.
 */
static void parted_in_free(void)
{
    window_t window = open_window();
    MPI_Barrier(WORLD);
    sleep_seconds(0.05);
    if (world_rank == 0) {
        lab("cut between=h3,h4");
    }
    for (int rank = 1; world_rank == 0 && rank < world_size; rank++) {
        MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
    }
    MPI_Recv(NULL, 0, MPI_INT, world_rank > 0 ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    int status = MPI_Win_free(&window.win);
    REQUIRE(world_rank < 2 || status != MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"get", get},
        {"accumulate", accumulate},
        {"wait_for_origin", wait_for_origin},
        {"wait_for_post", wait_for_post},
        {"wait_for_lock", wait_for_lock},
        {"after_free", after_free},
        {"parted_in_free", parted_in_free},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
