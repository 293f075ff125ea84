/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * failure_runtime spawn|accept|connect return|fatal CUTTER STEP FAULT
 *
 * The first three ranks make the call, and any others the opposite one. Rank CUTTER makes the lab's
 * fault just before it sends its message number STEP. With STEP -1 the three have a loss already.
 */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALLERS 3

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

static void report(const char *call, int code, MPI_Comm created)
{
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

static void be_parent(char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm side;
    MPI_Comm created;
    if (strcmp(argv[2], "return") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    }
    REQUIRE(MPI_Comm_split(MPI_COMM_WORLD, world_rank < CALLERS, 0, &side) == MPI_SUCCESS);
    share_port(port);
    fault = argv[5];
    arm((int)strtol(argv[3], NULL, 10), (int)strtol(argv[4], NULL, 10), side);
    if (strcmp(argv[1], "spawn") == 0) {
        int code = MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, side, &created,
                                  MPI_ERRCODES_IGNORE);
        sends_before_cut = -1;
        report("spawn", code, created);
        return;
    }
    bool accepts = (strcmp(argv[1], "accept") == 0) == (world_rank < CALLERS);
    double began = seconds_now();
    int code =
        (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, side, &created);
    sends_before_cut = -1;
    if (seconds_now() - began > peer_timeout() + GRACE_SECONDS) {
        fail("%s took %.2f s", argv[1], seconds_now() - began);
    }
    report(accepts ? "accept" : "connect", code, created);
}

int main(int argc, char **argv)
{
    MPI_Comm parents;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_get_parent(&parents);
    if (parents == MPI_COMM_NULL) {
        REQUIRE(argc == 6);
        be_parent(argv);
    } else {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
        report("MPI_Init", MPI_SUCCESS, parents);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
