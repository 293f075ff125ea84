/* SPDX-License-Identifier: BSD-3-Clause */

/* What coll/dgram must not do to a job in which nothing fails. */
#include "test/mpi/failure.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMUNICATORS 100000
#define LONG_PROBE_SECONDS 0.3
#define SEVERAL_TICKS_SECONDS 0.4

static void keep_first(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)in;
    (void)in_out;
    (void)count;
    (void)type;
}

static void add_up(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((int *)in_out)[i] += ((const int *)in)[i];
    }
}

/* The script has freed memory overwritten. */
static void freed_under_reduction(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Op op;
    MPI_Request request;
    int one = 1;
    int sum = 0;
    MPI_Op_create(add_up, true, &op);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, comm, &request);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(sum == world_size);
}

/* If the numbers wrapped round, a later receive could take an earlier one's message. */
static void long_probe(void)
{
    if (world_rank == VICTIM) {
        sleep_seconds(LONG_PROBE_SECONDS);
        for (int tag = 0; tag < 3; tag++) {
            MPI_Send(NULL, 0, MPI_INT, WITNESS, tag, MPI_COMM_WORLD);
        }
        return;
    }
    MPI_Request around[2];
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 1, MPI_COMM_WORLD, &around[0]);
    MPI_Probe(VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 2, MPI_COMM_WORLD, &around[1]);
    REQUIRE(place_in_matching_order(around[1]) - place_in_matching_order(around[0]) < 100);
    MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, around, MPI_STATUSES_IGNORE);
}

/* The script lets ranks leave MPI_Finalize early. */
static void probed_leaver(void)
{
    if (world_rank == VICTIM) {
        sleep_seconds(LONG_PROBE_SECONDS);
        MPI_Send(NULL, 0, MPI_INT, WITNESS, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Probe(VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (double began = seconds_now(); seconds_now() - began < SEVERAL_TICKS_SECONDS;) {
        int found;
        MPI_Iprobe(VICTIM, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        REQUIRE(!found);
    }
}

static int victims_daemon;

static void resume_daemon(void)
{
    sleep_seconds(SEVERAL_TICKS_SECONDS);
    kill(victims_daemon, SIGCONT);
}

/* The victim hears late that MPI_Finalize's fence is over, and has left a receive posted. */
static void late_release(void)
{
    victims_daemon = getppid();
    MPI_Bcast(&victims_daemon, 1, MPI_INT, VICTIM, MPI_COMM_WORLD);
    if (world_rank == VICTIM) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, WITNESS, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
        return;
    }
    sleep_seconds(SEVERAL_TICKS_SECONDS);
    REQUIRE(atexit(resume_daemon) == 0 && kill(victims_daemon, SIGSTOP) == 0);
}

/* Returns the bytes in use afterwards. */
static size_t make_and_free(MPI_Comm parent, int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm comm = duplicate(parent);
        MPI_Op op;
        int number = 0;
        MPI_Op_create(keep_first, true, &op);
        MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, op, comm);
        if (i % 8 == 0) {
            MPI_Request request;
            MPI_Iallreduce(MPI_IN_PLACE, &number, 1, MPI_INT, op, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Op_free(&op);
        MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &number, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
    return mallinfo2().uordblks;
}

static void many_communicators(void)
{
    size_t before = make_and_free(MPI_COMM_WORLD, COMMUNICATORS / 100);
    size_t after = make_and_free(MPI_COMM_WORLD, COMMUNICATORS);
    if (after > before + 128 * KIB) {
        fail("%zu bytes were leaked", after - before);
    }
}

/* han joins only communicators that span hosts. What it would leak is over 1 KiB for each. */
static void spanning_communicators(void)
{
    size_t before = make_and_free(MPI_COMM_WORLD, 50);
    size_t after = make_and_free(MPI_COMM_WORLD, 300);
    if (after > before + 128 * KIB) {
        fail("%zu bytes were leaked", after - before);
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"freed_under_reduction", freed_under_reduction},
        {"long_probe", long_probe},
        {"probed_leaver", probed_leaver},
        {"late_release", late_release},
        {"many_communicators", many_communicators},
        {"spanning_communicators", spanning_communicators},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
