/* SPDX-License-Identifier: BSD-3-Clause */

/* Work done through MPI. Point-to-point work needs exactly two ranks. */
#include "test/bench/work.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define PARTNER (1 - world_rank)
#define MAX_WINDOW 64
#define MAX_WINDOW_BYTES (64 << 20)
#define STRIDED_BLOCK_BYTES 64
#define THREADS 4
#define ROUNDS_PER_THREAD 50
#define OVERLAP_SECONDS 100e-6
#define BURST_MESSAGES 16
#define ABSENCE_SECONDS 5e-3
#define IDLE_SECONDS 0.25

static MPI_Datatype strided_type;

static void compute_for(double seconds)
{
    double end = seconds_now() + seconds;
    while (seconds_now() < end) {
    }
}

static void bounce(const void *out, void *in, int count, MPI_Datatype type, int tag)
{
    if (world_rank == 0) {
        MPI_Send(out, count, type, 1, tag, WORLD);
    }
    MPI_Recv(in, count, type, PARTNER, tag, WORLD, MPI_STATUS_IGNORE);
    if (world_rank == 1) {
        MPI_Send(out, count, type, 0, tag, WORLD);
    }
}

static void reply_to_rank_0(void)
{
    if (world_rank == 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
    }
}

static void post_sends(const trial_t *trial, int count, MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        MPI_Isend(trial->out, trial->bytes, MPI_BYTE, PARTNER, 0, WORLD, &requests[i]);
    }
}

static void post_receives(trial_t *trial, int count, MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        MPI_Irecv(trial->in, trial->bytes, MPI_BYTE, PARTNER, 0, WORLD, &requests[i]);
    }
}

/* Rank 0 posts sends and computes; rank 1 receives. Returns when this rank's are complete. */
static void transfer(trial_t *trial, int count, double compute_seconds)
{
    MPI_Request requests[MAX_WINDOW];
    if (world_rank == 0) {
        post_sends(trial, count, requests);
        compute_for(compute_seconds);
    } else {
        post_receives(trial, count, requests);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static int pingpong(trial_t *trial)
{
    bounce(trial->out, trial->in, trial->bytes, MPI_BYTE, 0);
    return 2;
}

static int nonblocking_pingpong(trial_t *trial)
{
    MPI_Request requests[2];
    post_receives(trial, 1, &requests[0]);
    if (world_rank == 1) {
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    post_sends(trial, 1, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return 2;
}

int stream_window(const trial_t *trial)
{
    if (trial->bytes <= MAX_WINDOW_BYTES / MAX_WINDOW) {
        return MAX_WINDOW;
    }
    return trial->bytes < MAX_WINDOW_BYTES ? MAX_WINDOW_BYTES / trial->bytes : 1;
}

int stream_step(trial_t *trial)
{
    transfer(trial, stream_window(trial), 0);
    reply_to_rank_0();
    return stream_window(trial);
}

static int blocking_stream(trial_t *trial)
{
    int window = stream_window(trial);
    for (int i = 0; i < window; i++) {
        if (world_rank == 0) {
            MPI_Send(trial->out, trial->bytes, MPI_BYTE, 1, 0, WORLD);
        } else {
            MPI_Recv(trial->in, trial->bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        }
    }
    reply_to_rank_0();
    return window;
}

static int both_ways(trial_t *trial)
{
    MPI_Request requests[2 * MAX_WINDOW];
    int window = stream_window(trial);
    post_receives(trial, window, requests);
    post_sends(trial, window, requests + window);
    MPI_Waitall(2 * window, requests, MPI_STATUSES_IGNORE);
    return 2 * window;
}

static int send_then_compute(trial_t *trial)
{
    transfer(trial, 1, OVERLAP_SECONDS);
    reply_to_rank_0();
    return 1;
}

static void open_strided(trial_t *trial)
{
    MPI_Type_vector(trial->bytes / STRIDED_BLOCK_BYTES, STRIDED_BLOCK_BYTES,
                    2 * STRIDED_BLOCK_BYTES, MPI_BYTE, &strided_type);
    MPI_Type_commit(&strided_type);
}

static int strided(trial_t *trial)
{
    bounce(trial->out, trial->in, 1, strided_type, 0);
    return 2;
}

static void close_strided(void)
{
    MPI_Type_free(&strided_type);
}

typedef struct player {
    pthread_t thread;
    trial_t *trial;
    int tag;
} player_t;

static void *play(void *argument)
{
    const player_t *player = argument;
    const trial_t *trial = player->trial;
    uint8_t *in = trial->in + (size_t)player->tag * (size_t)trial->bytes;
    for (int i = 0; i < ROUNDS_PER_THREAD; i++) {
        bounce(trial->out, in, trial->bytes, MPI_BYTE, player->tag);
    }
    return NULL;
}

static int threads(trial_t *trial)
{
    player_t players[THREADS];
    for (int i = 0; i < THREADS; i++) {
        players[i] = (player_t){.trial = trial, .tag = i};
        REQUIRE(pthread_create(&players[i].thread, NULL, play, &players[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(players[i].thread, NULL);
    }
    return 2 * THREADS * ROUNDS_PER_THREAD;
}

/* Microseconds until the last of a burst arrives, while its sender stays out of MPI. */
static int unattended_burst(trial_t *trial)
{
    MPI_Barrier(WORLD);
    double start = seconds_now();
    transfer(trial, BURST_MESSAGES, ABSENCE_SECONDS);
    double arrival = seconds_now();
    MPI_Bcast(&arrival, 1, MPI_DOUBLE, 1, WORLD);
    trial->sample = (arrival - start) * 1e6;
    return 1;
}

static double other_threads_seconds(void)
{
    struct timespec own;
    struct timespec all;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all);
    return (double)(all.tv_sec - own.tv_sec) + (double)(all.tv_nsec - own.tv_nsec) * 1e-9;
}

/* The percentage of a core that other threads take from a rank that only computes. */
static int idle(trial_t *trial)
{
    double before = other_threads_seconds();
    compute_for(IDLE_SECONDS);
    double taken = other_threads_seconds() - before;
    trial->sample = taken > 0 ? 100 * taken / IDLE_SECONDS : 0;
    return 1;
}

/* Every other rank sends to rank 0 as soon as it asks. */
static int incast(trial_t *trial)
{
    if (world_rank > 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(trial->out, trial->bytes, MPI_BYTE, 0, 0, WORLD);
        return 1;
    }
    MPI_Request *requests = allocate((size_t)world_size * sizeof(MPI_Request));
    for (int sender = 1; sender < world_size; sender++) {
        MPI_Irecv(trial->in + (size_t)sender * (size_t)trial->bytes, trial->bytes, MPI_BYTE, sender,
                  0, WORLD, &requests[sender]);
        MPI_Send(NULL, 0, MPI_BYTE, sender, 1, WORLD);
    }
    MPI_Waitall(world_size - 1, requests + 1, MPI_STATUSES_IGNORE);
    free(requests);
    return 1;
}

static int barrier(trial_t *trial)
{
    (void)trial;
    MPI_Barrier(WORLD);
    return 1;
}

/* The root goes round, or rank 0 could run ahead of everyone. */
static int bcast(trial_t *trial)
{
    MPI_Bcast(trial->in, trial->bytes, MPI_BYTE, (int)(trial->steps_done % world_size), WORLD);
    return 1;
}

static int allreduce(trial_t *trial)
{
    MPI_Allreduce(trial->out, trial->in, trial->bytes / (int)sizeof(int), MPI_INT, MPI_SUM, WORLD);
    return 1;
}

static int allgather(trial_t *trial)
{
    MPI_Allgather(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, WORLD);
    return 1;
}

static int alltoall(trial_t *trial)
{
    MPI_Alltoall(trial->out, trial->bytes, MPI_BYTE, trial->in, trial->bytes, MPI_BYTE, WORLD);
    return 1;
}

const work_t mpi_works[] = {
    {.name = "pingpong", .step = pingpong},
    {.name = "nonblocking-pingpong", .step = nonblocking_pingpong},
    {.name = "stream", .step = stream_step},
    {.name = "blocking-stream", .step = blocking_stream},
    {.name = "both-ways", .step = both_ways},
    {.name = "send-then-compute", .step = send_then_compute},
    {.name = "strided", .step = strided, .open = open_strided, .close = close_strided},
    {.name = "threads", .step = threads},
    {.name = "unattended-burst", .step = unattended_burst},
    {.name = "idle", .step = idle},
    {.name = "incast", .step = incast},
    {.name = "barrier", .step = barrier},
    {.name = "bcast", .step = bcast},
    {.name = "allreduce", .step = allreduce},
    {.name = "allgather", .step = allgather},
    {.name = "alltoall", .step = alltoall},
    {.name = NULL},
};
