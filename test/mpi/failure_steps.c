/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * failure_steps link|host PLACE CONSTRUCTOR:STEP...
 *
 * Cuts a victim off in the middle of a communicator constructor: just before it sends its message
 * number STEP, which counts from 0, wraps round, and may be negative to count from the end. A loss
 * is final, so each trial has a new victim, who joins the first three ranks as rank PLACE of four.
 * With no arguments it lists the constructors.
 */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REGULARS 3
#define MEMBERS (REGULARS + 1)

static bool whole_host;
static int victim_place;
static int job_rank;
static int sends;
static int fatal_send = -1;

static void cut_if_due(void)
{
    if (sends++ == fatal_send) {
        lab(whole_host ? "cut host=h%d" : "cut between=h%d,h1", job_rank + 1);
    }
}

/* A victim sleeps until its turn, to leave the cores to the others. */
static void await_turn(int victim)
{
    char name[32];
    snprintf(name, sizeof(name), "turn.%d", victim);
    if (job_rank == 0) {
        raise_flag(name);
    }
    await_flag(name);
}

/* The four stand for the whole world during their trial. */
static MPI_Comm gather_members(int victim)
{
    int ranks[MEMBERS];
    for (int place = 0; place < MEMBERS; place++) {
        ranks[place] = place == victim_place ? victim : place - (place > victim_place);
    }
    MPI_Group world;
    MPI_Group group;
    MPI_Comm members;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, MEMBERS, ranks, &group);
    REQUIRE(MPI_Comm_create_group(MPI_COMM_WORLD, group, victim, &members) == MPI_SUCCESS);
    MPI_Comm_rank(members, &world_rank);
    MPI_Comm_size(members, &world_size);
    return members;
}

static void check_unaffected(MPI_Comm half, const char *name)
{
    bool has_victim = (world_rank < MEMBERS / 2) == (victim_place < MEMBERS / 2);
    if (has_victim && (whole_host || victim_place < MEMBERS / 2)) {
        return;
    }
    int sum = 1;
    if (MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, half) != MPI_SUCCESS || sum != 2) {
        fail("%s broke a communicator that has lost nobody", name);
    }
}

static void play(int victim, const char *name, int step)
{
    await_turn(victim);
    MPI_Comm members = gather_members(victim);
    MPI_Comm half = prepare_constructors(members);
    trial_t trial = constructor_trial(name);

    MPI_Comm created;
    int first = sends;
    REQUIRE(construct(&trial, &created) == MPI_SUCCESS);
    int steps = sends - first;
    REQUIRE(MPI_Barrier(members) == MPI_SUCCESS);
    /* Lets the barrier's last messages arrive, so that the cut fails nothing but the trial. */
    sleep_seconds(0.03);
    if (job_rank == victim) {
        step = (step % steps + steps) % steps;
        fatal_send = sends + step;
        printf("%s: cut before message %d of %d\n", name, step, steps);
        fflush(stdout);
    }

    double began = seconds_now();
    int code = construct(&trial, &created);
    if (seconds_now() - began > peer_timeout() + GRACE_SECONDS) {
        fail("%s took %.2f s", name, seconds_now() - began);
    }
    if (code == MPI_SUCCESS) {
        check_created(&trial, created);
    } else {
        require_loss(name, code);
        printf("%s failed on rank %d\n", name, world_rank);
    }
    check_unaffected(half, name);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        for (int i = 0; constructor_name(i) != NULL; i++) {
            puts(constructor_name(i));
        }
        return EXIT_SUCCESS;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    REQUIRE(argc == world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    whole_host = strcmp(argv[1], "host") == 0;
    victim_place = (int)strtol(argv[2], NULL, 10);
    call_before_each_send(cut_if_due);
    for (int victim = REGULARS; victim < argc; victim++) {
        char *step = strchr(argv[victim], ':');
        REQUIRE(step != NULL);
        *step++ = '\0';
        if (job_rank < REGULARS || job_rank == victim) {
            play(victim, argv[victim], (int)strtol(step, NULL, 10));
        }
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
