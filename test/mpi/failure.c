/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * failure threads|single calls|derived|large|tuned SEED FAULT-COMMAND
 *
 * Repeats many calls, runs the shell command at a seeded moment, and checks that every call on
 * every rank ends in the real error, in time, and that the survivors carry on. With threads every
 * call is under way when the fault strikes. With one thread, one is and the rest come after.
 *
 * "derived" makes the calls with a datatype that must be packed, and "large" with messages of
 * several fragments at the default sizes. With threads, "tuned" holds each algorithm, on each rank,
 * at a seeded message of its own until the fault is in place.
 */
#include "test/mpi/failure.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_TRIALS 500
#define ROUNDS_PER_BARRIER 4
#define MAX_FAULT_DELAY_MS 250
#define MAX_SENDS_BEFORE_HOLD 24
#define THREAD_PAUSE_SECONDS 0.005
#define SEND_BUFFER_BYTES (64 * MIB)

/* Holds the time at which the fault was in place. */
#define FAULT_FILE "fault-time"

static trial_t trials[MAX_TRIALS];
static size_t trial_count;
static unsigned seed;
static const char *fault_command;
static MPI_Datatype datatype;
static int size_factor = 1;
static _Thread_local int sends_before_hold = -1;

void add_trial(trial_kind_t kind, trial_call_t *call, int variant, MPI_Comm comm, int count,
               const char *name_format, ...)
{
    if (comm == MPI_COMM_NULL ||
        (kind == TRIAL_PAIR && world_rank != WITNESS && world_rank != VICTIM)) {
        return;
    }
    REQUIRE(trial_count < MAX_TRIALS);
    trial_t *trial = &trials[trial_count++];
    *trial = (trial_t){.kind = kind, .call = call, .variant = variant, .comm = comm};
    trial->count = count == LARGE_COUNT ? count * size_factor : count;
    trial->type = datatype;
    trial->items = trial->count / ints_in(datatype);
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(trial->name, sizeof(trial->name), name_format, arguments);
    va_end(arguments);
    renew_buffers(trial);
}

static int play_round(trial_t *trial)
{
    int code = trial->call(trial);
    trial->round++;
    if (code != MPI_SUCCESS) {
        require_loss(trial->name, code);
        seal_buffers(trial);
        renew_buffers(trial);
    }
    return code;
}

static void step(trial_t *trial)
{
    double began = seconds_now();
    /* Keeps a root, which waits for nobody, from running far ahead. */
    if (trial->kind == TRIAL_COLLECTIVE && trial->round % ROUNDS_PER_BARRIER == 0) {
        MPI_Barrier(trial->comm);
    }
    if (play_round(trial) != MPI_SUCCESS) {
        trial->failed = true;
        trial->failed_call_began = began;
        trial->failed_at = seconds_now();
    }
}

static void *strike(void *unused)
{
    unsigned own_seed = seed;
    sleep_seconds((rand_r(&own_seed) % MAX_FAULT_DELAY_MS) / 1000.0);
    REQUIRE(system(fault_command) == 0);
    FILE *file = fopen(FAULT_FILE ".new", "w");
    REQUIRE(file != NULL && fprintf(file, "%f", seconds_now()) > 0 && fclose(file) == 0);
    REQUIRE(rename(FAULT_FILE ".new", FAULT_FILE) == 0);
    return unused;
}

static double await_fault(void)
{
    FILE *file;
    while ((file = fopen(FAULT_FILE, "r")) == NULL) {
        sleep_seconds(0.01);
    }
    char line[64];
    REQUIRE(fgets(line, sizeof(line), file) != NULL && fclose(file) == 0);
    return strtod(line, NULL);
}

static void hold_if_due(void)
{
    if (sends_before_hold >= 0 && sends_before_hold-- == 0) {
        await_fault();
    }
}

static void *run_thread(void *argument)
{
    trial_t *trial = argument;
    unsigned own_seed = seed + (unsigned)((trial - trials) * world_size + world_rank);
    sends_before_hold = rand_r(&own_seed) % MAX_SENDS_BEFORE_HOLD;
    if (trial->kind == TRIAL_ONCE) {
        /* Before the loss is known, it may rightly succeed without crossing the cut. */
        await_fault();
        play_round(trial);
        return NULL;
    }
    while (!trial->failed) {
        step(trial);
        /* Hundreds of threads that never pause would starve the one that drives progress. */
        sleep_seconds(THREAD_PAUSE_SECONDS);
    }
    return NULL;
}

static void run_in_threads(void)
{
    static pthread_t threads[MAX_TRIALS];
    for (size_t i = 0; i < trial_count; i++) {
        REQUIRE(pthread_create(&threads[i], NULL, run_thread, &trials[i]) == 0);
    }
    for (size_t i = 0; i < trial_count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void run_in_turn(void)
{
    for (bool unfailed = true; unfailed;) {
        unfailed = false;
        for (size_t i = 0; i < trial_count; i++) {
            if (trials[i].kind != TRIAL_ONCE && !trials[i].failed) {
                step(&trials[i]);
                unfailed = true;
            }
        }
    }
}

static void check_deadline(const trial_t *trial, double fault_time)
{
    double since = trial->failed_call_began > fault_time ? trial->failed_call_began : fault_time;
    if (trial->failed_at - since > peer_timeout() + GRACE_SECONDS) {
        fail("%s took %.2f s to fail", trial->name, trial->failed_at - since);
    }
}

/* A pair has two roles to try, after a round for each in which an old message may still arrive. */
static void check_still_fails(trial_t *trial)
{
    for (int i = 0; trial->kind == TRIAL_PAIR && i < 2; i++) {
        play_round(trial);
    }
    for (int i = 0; i < 2; i++) {
        require_loss(trial->name, play_round(trial));
    }
}

static bool survives(int rank)
{
    const char *hosts = getenv("LAB_HOSTS");
    REQUIRE(hosts != NULL);
    return (VICTIM - rank) % strtol(hosts, NULL, 10) != 0;
}

static void check_sum(MPI_Comm comm, int expected)
{
    int one = 1;
    int sum = 0;
    REQUIRE(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    REQUIRE(sum == expected);
}

/* The bridge, MPI_COMM_WORLD, is broken; the two groups are not. */
static void check_joining(MPI_Comm survivors, int rank, int size)
{
    MPI_Comm side;
    MPI_Comm joined;
    REQUIRE(MPI_Comm_split(survivors, rank == 0, 0, &side) == MPI_SUCCESS);
    REQUIRE(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &joined) == MPI_SUCCESS);
    check_sum(joined, rank == 0 ? size - 1 : 1);
}

static void carry_on(MPI_Comm survivors)
{
    int rank;
    int size;
    MPI_Comm_rank(survivors, &rank);
    MPI_Comm_size(survivors, &size);
    check_sum(survivors, size);

    if (world_rank < 2) {
        int heard = -1;
        REQUIRE(MPI_Sendrecv(&world_rank, 1, MPI_INT, !world_rank, 0, &heard, 1, MPI_INT,
                             !world_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        REQUIRE(heard == !world_rank);
    }

    MPI_Group group;
    MPI_Comm regrouped;
    MPI_Comm_group(survivors, &group);
    REQUIRE(MPI_Comm_create_group(MPI_COMM_WORLD, group, 7, &regrouped) == MPI_SUCCESS);
    check_sum(regrouped, size);
    check_sum(duplicate(regrouped), size);
    check_joining(regrouped, rank, size);
}

static void add_constructor_trials(void)
{
    prepare_constructors(MPI_COMM_WORLD);
    for (int i = 0; constructor_name(i) != NULL; i++) {
        trial_t trial = constructor_trial(constructor_name(i));
        if (trial.kind != TRIAL_ALONE) {
            add_trial(trial.kind, trial.call, trial.variant, trial.comm, 1, "%s", trial.name);
        }
    }
}

static void add_trials(const char *suite)
{
    datatype = strcmp(suite, "derived") == 0 ? make_shuffled_type() : MPI_INT;
    size_factor = strcmp(suite, "large") == 0 ? DEFAULT_SIZES_FACTOR : 1;
    if (strcmp(suite, "tuned") == 0) {
        add_tuned_trials();
        call_before_each_send(hold_if_due);
        return;
    }
    add_point_to_point_trials();
    add_collective_trials();
    if (strcmp(suite, "calls") == 0) {
        add_constructor_trials();
    }
}

static void prepare(const char *suite)
{
    add_trials(suite);
    for (size_t i = 0; i < trial_count; i++) {
        if (play_round(&trials[i]) != MPI_SUCCESS) {
            fail("%s failed before the fault", trials[i].name);
        }
    }
    leave_requests_pending();
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}

static void check_aftermath(void)
{
    double fault_time = await_fault();
    for (size_t i = 0; i < trial_count; i++) {
        if (trials[i].kind != TRIAL_ONCE) {
            check_deadline(&trials[i], fault_time);
            check_still_fails(&trials[i]);
        } else {
            require_loss(trials[i].name, play_round(&trials[i]));
        }
        REQUIRE(MPI_Comm_free(&trials[i].comm) == MPI_SUCCESS);
    }
    check_pending_requests();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 5);
    bool threads = strcmp(argv[1], "threads") == 0;
    seed = (unsigned)strtoul(argv[3], NULL, 10);
    fault_command = argv[4];

    int provided;
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Buffer_attach(allocate(SEND_BUFFER_BYTES), SEND_BUFFER_BYTES);
    MPI_Comm survivors;
    MPI_Comm_split(MPI_COMM_WORLD, survives(world_rank) ? 0 : MPI_UNDEFINED, 0, &survivors);
    prepare(argv[2]);

    pthread_t striker;
    if (world_rank == WITNESS) {
        REQUIRE(pthread_create(&striker, NULL, strike, NULL) == 0 && pthread_detach(striker) == 0);
    }
    (threads ? run_in_threads : run_in_turn)();
    check_aftermath();
    if (survivors != MPI_COMM_NULL) {
        carry_on(survivors);
    }
    MPI_Finalize();
    printf("rank %d: %zu trials passed\n", world_rank, trial_count);
    return EXIT_SUCCESS;
}
