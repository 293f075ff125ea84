/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * failure_detach threads|single
 *
 * The witness loses the victim in collectives that also swap data with a live partner, who computes
 * meanwhile. They must fail in time and leave their buffers alone, also once the partner is back.
 */
#include "test/mpi/failure.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PARTNER 1
#define RANKS 3

/* In ints, at the default sizes: one fragment, and more than ob1 has under way at once. */
#define EAGER_COUNT 50000
#define LONG_COUNT 300000

/* These eager messages use up the witness's credit, so that all later ones wait in the BTL. */
#define BACKLOG 32

/* A trial's variant is a set of these. */
enum {
    DERIVED = 1,
    LONG = 2,
    BLOCKING = 4,
    TRIALS = 8
};

typedef struct swap {
    trial_t trial;
    int sent[RANKS];
    int received[RANKS];
    int places[RANKS];
    MPI_Request request;
    pthread_t thread;
} swap_t;

static swap_t swaps[TRIALS];
static bool threads;
static int backlog[BACKLOG][EAGER_COUNT];
static MPI_Request backlog_sends[BACKLOG];

static int other(void)
{
    return WITNESS + PARTNER - world_rank;
}

static void prepare(swap_t *swap, int variant)
{
    trial_t *trial = &swap->trial;
    *trial = (trial_t){.variant = variant,
                       .comm = duplicate(MPI_COMM_WORLD),
                       .count = variant & LONG ? LONG_COUNT : EAGER_COUNT,
                       .type = variant & DERIVED ? make_shuffled_type() : MPI_INT};
    trial->items = trial->count / ints_in(trial->type);
    snprintf(trial->name, sizeof(trial->name), "variant %d of Alltoallv", variant);
    renew_buffers(trial);
    fill_buffers(trial, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        swap->places[rank] = rank * trial->items;
        swap->sent[rank] = swap->received[rank] = rank == other() ? trial->items : 0;
    }
    swap->received[VICTIM] = world_rank == WITNESS;
}

/* What the witness had handed over whole may still arrive. */
static void check_outcome(trial_t *trial, int code)
{
    if (code == MPI_SUCCESS && world_rank == PARTNER) {
        check_block(trial, trial->out, WITNESS, PARTNER);
    } else {
        require_loss(trial->name, code);
    }
    seal_buffers(trial);
}

static void start(swap_t *swap)
{
    const trial_t *trial = &swap->trial;
    REQUIRE(MPI_Ialltoallv(trial->in, swap->sent, swap->places, trial->type, trial->out,
                           swap->received, swap->places, trial->type, trial->comm,
                           &swap->request) == MPI_SUCCESS);
}

static void *finish(void *argument)
{
    swap_t *swap = argument;
    trial_t *trial = &swap->trial;
    check_outcome(trial,
                  trial->variant & BLOCKING
                      ? MPI_Alltoallv(trial->in, swap->sent, swap->places, trial->type, trial->out,
                                      swap->received, swap->places, trial->type, trial->comm)
                      : MPI_Wait(&swap->request, MPI_STATUS_IGNORE));
    return NULL;
}

static void start_nonblocking(void)
{
    for (int variant = 0; variant < BLOCKING; variant++) {
        start(&swaps[variant]);
    }
}

/* One thread can be in just one blocking call when the loss comes: that with a long message. */
static void finish_all(void)
{
    for (int i = 0; i < TRIALS; i++) {
        swap_t *swap = &swaps[i ^ (BLOCKING | LONG)];
        if (threads) {
            REQUIRE(pthread_create(&swap->thread, NULL, finish, swap) == 0);
        } else {
            finish(swap);
        }
    }
    for (int i = 0; threads && i < TRIALS; i++) {
        pthread_join(swaps[i].thread, NULL);
    }
}

static void be_witness(void)
{
    await_flag("computing");
    lab("cut between=h1,h%d", VICTIM + 1);
    for (int i = 0; i < BACKLOG; i++) {
        pattern_fill(backlog[i], sizeof(backlog[i]), (uint64_t)i);
        MPI_Isend(backlog[i], EAGER_COUNT, MPI_INT, PARTNER, 0, MPI_COMM_WORLD, &backlog_sends[i]);
    }
    double began = seconds_now();
    start_nonblocking();
    finish_all();
    if (seconds_now() - began > peer_timeout() + GRACE_SECONDS) {
        fail("the errors took %.2f s", seconds_now() - began);
    }
    raise_flag("failed");
    REQUIRE(MPI_Waitall(BACKLOG, backlog_sends, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
}

static void be_partner(void)
{
    start_nonblocking();
    raise_flag("computing");
    double until = seconds_now() + 3 * (peer_timeout() + GRACE_SECONDS);
    while (access("failed", F_OK) != 0 && seconds_now() < until) {
        sleep_seconds(0.01);
    }
    finish_all();
    for (int i = 0; i < BACKLOG; i++) {
        REQUIRE(MPI_Recv(backlog[i], EAGER_COUNT, MPI_INT, WITNESS, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE) == MPI_SUCCESS);
        pattern_check(backlog[i], sizeof(backlog[i]), (uint64_t)i);
    }
}

/* These messages also come behind whatever was left of the collectives. */
static void carry_on(void)
{
    for (int i = 0; i < TRIALS; i++) {
        trial_t *trial = &swaps[i].trial;
        renew_buffers(trial);
        fill_buffers(trial, 1);
        REQUIRE(MPI_Sendrecv(trial->in, trial->items, trial->type, other(), 0, trial->out,
                             trial->items, trial->type, other(), 0, trial->comm,
                             MPI_STATUS_IGNORE) == MPI_SUCCESS);
        check_block(trial, trial->out, other(), 0);
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    threads = strcmp(argv[1], "threads") == 0;
    int provided;
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    REQUIRE(world_size == RANKS);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int variant = 0; variant < TRIALS; variant++) {
        prepare(&swaps[variant], variant);
    }
    if (world_rank == VICTIM) {
        raise_flag("ready");
    } else {
        await_flag("ready");
        (world_rank == WITNESS ? be_witness : be_partner)();
        carry_on();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
