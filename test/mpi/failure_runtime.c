/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * failure_runtime spawn|accept|connect return|fatal CUTTER STEP FAULT CHILDREN
 *
 * The first three ranks make the call, and any others the opposite one. Rank CUTTER makes the lab's
 * fault just before it sends its message number STEP. With STEP -1 the three have a loss already.
 * CHILDREN names the two hosts to spawn on.
 */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALLERS 3

/* This caller has communicators of its own, with the context ids that the others would choose. */
#define HOARDER 1
#define HOARD 4

/* Long enough for a message to cross the lab. */
#define TRANSIT_SECONDS 0.1

/* Long enough for children who do not wait for their parents to have exited. */
#define CHILDHOOD_SECONDS 0.3

static const char *fault;
static int sends_before_cut = -1;

static void cut_if_due(void)
{
    if (sends_before_cut-- == 0) {
        lab("cut %s", fault);
        puts("cut in the call");
        fflush(stdout);
    }
}

static MPI_Comm hoard[HOARD];

static void write_to_hoarder(MPI_Comm created)
{
    int code =
        created == MPI_COMM_NULL ? MPI_SUCCESS : MPI_Send(NULL, 0, MPI_INT, HOARDER, 0, created);
    if (code != MPI_SUCCESS) {
        require_loss("Send", code);
    }
    raise_flag("written");
}

static void check_hoard(void)
{
    await_flag("written");
    for (double began = seconds_now(); seconds_now() - began < TRANSIT_SECONDS;) {
        for (int i = 0; i < HOARD; i++) {
            int found;
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, hoard[i], &found, MPI_STATUS_IGNORE);
            if (found) {
                fail("a message from the other group arrived on an unrelated communicator");
            }
        }
    }
}

/* `place` counts through the callers, and then the other group. */
static void report(int place, const char *call, int code, MPI_Comm created)
{
    if (place == CALLERS) {
        write_to_hoarder(code == MPI_SUCCESS ? created : MPI_COMM_NULL);
    } else if (place == HOARDER) {
        check_hoard();
    }
    if (code == MPI_SUCCESS) {
        trial_t trial = {0};
        snprintf(trial.name, sizeof(trial.name), "%s", call);
        check_created(&trial, created);
    } else {
        require_loss(call, code);
    }
    printf("%s %s on rank %d\n", call, code == MPI_SUCCESS ? "succeeded" : "failed", world_rank);
}

static void share_port(char port[MPI_MAX_PORT_NAME])
{
    if (world_rank == 0) {
        REQUIRE(MPI_Open_port(MPI_INFO_NULL, port) == MPI_SUCCESS);
    }
    REQUIRE(MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
}

/* No message of the preparations is still under way when the cut comes. */
static void arm(int cutter, int step, MPI_Comm side)
{
    char flag[32];
    snprintf(flag, sizeof(flag), "ready.%d", world_rank);
    raise_flag(flag);
    for (int rank = 0; rank < world_size; rank++) {
        snprintf(flag, sizeof(flag), "ready.%d", rank);
        await_flag(flag);
    }
    if (step >= 0) {
        sends_before_cut = world_rank == cutter ? step : -1;
        call_before_each_send(cut_if_due);
    } else if (world_rank < CALLERS) {
        if (world_rank == cutter) {
            lab("cut %s", fault);
        }
        int numbers[CALLERS] = {0};
        while (MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, numbers, 1, MPI_INT, side) == MPI_SUCCESS) {
        }
    }
}

static void spawn(const char *program, const char *hosts, MPI_Comm side)
{
    MPI_Info place;
    MPI_Comm created;
    if (world_rank == HOARDER) {
        delay_learning_addresses(CHILDHOOD_SECONDS);
    }
    MPI_Info_create(&place);
    MPI_Info_set(place, "host", hosts);
    int code =
        MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, place, 0, side, &created, MPI_ERRCODES_IGNORE);
    sends_before_cut = -1;
    MPI_Info_free(&place);
    report(world_rank, "spawn", code, created);
}

static void meet(const char *port, bool accepts, MPI_Comm side)
{
    const char *call = accepts ? "accept" : "connect";
    MPI_Comm created;
    double began = seconds_now();
    int code =
        (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, side, &created);
    sends_before_cut = -1;
    if (seconds_now() - began > peer_timeout() + GRACE_SECONDS) {
        fail("%s took %.2f s", call, seconds_now() - began);
    }
    report(world_rank, call, code, created);
}

static void be_parent(char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm side;
    if (strcmp(argv[2], "return") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    }
    REQUIRE(MPI_Comm_split(MPI_COMM_WORLD, world_rank < CALLERS, 0, &side) == MPI_SUCCESS);
    for (int i = 0; world_rank == HOARDER && i < HOARD; i++) {
        hoard[i] = duplicate(MPI_COMM_SELF);
    }
    share_port(port);
    fault = argv[5];
    arm((int)strtol(argv[3], NULL, 10), (int)strtol(argv[4], NULL, 10), side);
    if (strcmp(argv[1], "spawn") == 0) {
        spawn(argv[0], argv[6], side);
    } else {
        meet(port, (strcmp(argv[1], "accept") == 0) == (world_rank < CALLERS), side);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm parents;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_get_parent(&parents);
    if (parents == MPI_COMM_NULL) {
        REQUIRE(argc == 7);
        be_parent(argv);
    } else {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
        report(CALLERS + world_rank, "MPI_Init", MPI_SUCCESS, parents);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
