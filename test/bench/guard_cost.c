/* SPDX-License-Identifier: BSD-3-Clause */

/* Prints the nanoseconds that each kind of call takes, at best, on two ranks of one host. */
#include "test/mpi/support.h"

#include <stdio.h>
#include <string.h>

#define BATCHES 60
#define CALLS_PER_BATCH 2048
#define WINDOW 64

static double in[WINDOW];
static double out[WINDOW];

/* Each returns how many messages or collectives it was. */
static int to_self(void)
{
    MPI_Send(in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
    MPI_Recv(out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return 1;
}

static int ping_pong(void)
{
    for (int sender = 0; sender < 2; sender++) {
        if (world_rank == sender) {
            MPI_Send(in, 1, MPI_DOUBLE, !world_rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(out, 1, MPI_DOUBLE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return 2;
}

static int stream(void)
{
    MPI_Request requests[WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        if (world_rank == 0) {
            MPI_Isend(&in[i], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(&out[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return WINDOW;
}

static int allreduce_alone(void)
{
    MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    return 1;
}

static int allreduce(void)
{
    MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return 1;
}

static int bcast_both_ways(void)
{
    for (int root = 0; root < 2; root++) {
        MPI_Bcast(out, 1, MPI_DOUBLE, root, MPI_COMM_WORLD);
    }
    return 2;
}

static int iallreduce(void)
{
    MPI_Request request;
    MPI_Iallreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 1;
}

static void measure(const char *name, int (*work)(void))
{
    double best = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double began = seconds_now();
        int calls = 0;
        while (calls < CALLS_PER_BATCH) {
            calls += work();
        }
        double each = (seconds_now() - began) / calls;
        best = batch == 0 || each < best ? each : best;
    }
    if (world_rank == 0) {
        printf("%s %.1f\n", name, best * 1e9);
    }
}

int main(int argc, char **argv)
{
    int provided;
    REQUIRE(argc == 2);
    MPI_Init_thread(&argc, &argv,
                    strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    measure("message-to-self", to_self);
    measure("ping-pong", ping_pong);
    measure("stream", stream);
    measure("allreduce-alone", allreduce_alone);
    measure("allreduce", allreduce);
    measure("bcast", bcast_both_ways);
    measure("iallreduce", iallreduce);
    MPI_Finalize();
    return 0;
}
