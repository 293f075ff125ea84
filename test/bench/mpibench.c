/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * mpibench SECONDS WORK:BYTES...
 *
 * Times each work for about SECONDS and prints "result WORK:BYTES FIELD=VALUE...", with times in
 * microseconds per message. It also reports on its own start-up and memory.
 */
#include "test/bench/work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_SAMPLES (1 << 20)
#define MAX_BATCH_STEPS 200
#define WARM_UP_SHARE 0.15
#define MICROSECONDS 1e6

typedef struct samples {
    size_t count;
    double values[MAX_SAMPLES];
} samples_t;

static const work_t *find_work(const char *spec)
{
    const work_t *lists[] = {mpi_works, socket_works, window_works};
    size_t length = strcspn(spec, ":");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const work_t *work = lists[i]; work->name != NULL; work++) {
            if (spec[length] == ':' && strlen(work->name) == length &&
                strncmp(work->name, spec, length) == 0) {
                return work;
            }
        }
    }
    fail("%s is no WORK:BYTES", spec);
}

static void take_sample(const work_t *work, trial_t *trial, samples_t *samples)
{
    trial->sample = -1;
    double start = seconds_now();
    int messages = work->step(trial);
    double each = (seconds_now() - start) * MICROSECONDS / messages;
    trial->steps_done++;
    if (samples->count < MAX_SAMPLES) {
        samples->values[samples->count++] = trial->sample >= 0 ? trial->sample : each;
    }
}

/* Rank 0 announces steps in batches, so that agreeing when to stop disturbs few of them. */
static void repeat_for(double seconds, const work_t *work, trial_t *trial, samples_t *samples)
{
    double start = seconds_now();
    samples->count = 0;
    for (int batch = 1; batch > 0;) {
        for (int i = 0; i < batch; i++) {
            take_sample(work, trial, samples);
        }
        double spent = seconds_now() - start;
        double fitting = (seconds - spent) * (double)samples->count / spent;
        batch = 2 * batch < MAX_BATCH_STEPS ? 2 * batch : MAX_BATCH_STEPS;
        batch = fitting < batch ? (int)fitting : batch;
        MPI_Bcast(&batch, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_statistics(const char *spec, int bytes, samples_t *samples)
{
    const double *values = samples->values;
    size_t count = samples->count;
    double mean = 0;
    qsort(samples->values, count, sizeof(double), compare_doubles);
    for (size_t i = 0; i < count; i++) {
        mean += values[i] / (double)count;
    }
    printf("result %s median=%g mean=%g p999=%g max=%g rate=%g bandwidth=%g", spec,
           values[count / 2], mean, values[count * 999 / 1000], values[count - 1], 1 / mean,
           bytes / mean);
}

static void run_spec(const char *spec, double seconds, samples_t *samples)
{
    const work_t *work = find_work(spec);
    trial_t trial = {.bytes = atoi(strchr(spec, ':') + 1)};
    size_t room = (size_t)trial.bytes * 2 * (size_t)world_size;
    trial.out = allocate(room);
    trial.in = allocate(room);
    /* Untouched memory is all one page of zeros, which would never leave the cache. */
    memset(trial.out, 1, (size_t)trial.bytes * (size_t)world_size);
    if (work->open != NULL) {
        work->open(&trial);
    }
    repeat_for(seconds * WARM_UP_SHARE, work, &trial, samples);
    repeat_for(seconds, work, &trial, samples);
    if (world_rank == 0) {
        print_statistics(spec, trial.bytes, samples);
    }
    if (work->close != NULL) {
        work->close();
    }
    if (world_rank == 0) {
        printf("\n");
        fflush(stdout);
    }
    free(trial.out);
    free(trial.in);
}

/* In MiB. What is resident leaves out mapped files, which ranks share. */
static void print_memory(void)
{
    char line[256];
    long pages[3]; /* mapped, resident, resident and shared */
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file != NULL && fgets(line, sizeof(line), file) != NULL);
    fclose(file);
    REQUIRE(sscanf(line, "%ld %ld %ld", &pages[0], &pages[1], &pages[2]) == 3);
    double page = (double)sysconf(_SC_PAGESIZE) / MIB;
    printf("result memory resident=%g mapped=%g\n", (double)(pages[1] - pages[2]) * page,
           (double)pages[0] * page);
}

static int thread_level(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        if (strstr(argv[i], "threads") != NULL) {
            return MPI_THREAD_MULTIPLE;
        }
    }
    return MPI_THREAD_SINGLE;
}

int main(int argc, char **argv)
{
    static samples_t samples;
    if (argc < 2) {
        fail("usage: mpibench SECONDS WORK:BYTES...");
    }
    int needed = thread_level(argc, argv);
    int provided;
    double start = seconds_now();
    MPI_Init_thread(&argc, &argv, needed, &provided);
    REQUIRE(provided >= needed);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Barrier(MPI_COMM_WORLD);
    double init_seconds = seconds_now() - start;
    if (world_rank == 0) {
        print_memory();
    }

    for (int i = 2; i < argc; i++) {
        run_spec(argv[i], atof(argv[1]), &samples);
    }

    start = seconds_now();
    MPI_Finalize();
    if (world_rank == 0) {
        printf("result lifetime init=%g finalize=%g\n", init_seconds * 1e3,
               (seconds_now() - start) * 1e3);
    }
    return EXIT_SUCCESS;
}
