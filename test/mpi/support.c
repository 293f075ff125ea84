/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/support.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define LINE_BYTES 1024

int world_rank;
int world_size;

static const char *running = "";

void fail(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    fprintf(stderr, "FAILED on rank %d %s: %s\n", world_rank, running, line);
    /* mpirun ends the other ranks; MPI_Abort would rely on the state under test. */
    _exit(EXIT_FAILURE);
}

static const scenario_t *find_scenario(const char *name, const scenario_t *scenarios, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            return &scenarios[i];
        }
    }
    fail("no scenario is called %s", name);
}

int run_scenarios(int argc, char **argv, const scenario_t *scenarios, size_t count)
{
    REQUIRE(argc > 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    for (int i = 1; i < argc; i++) {
        if (i > 1) {
            MPI_Barrier(MPI_COMM_WORLD);
        }
        running = argv[i];
        find_scenario(running, scenarios, count)->run();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}

void *allocate(size_t bytes)
{
    void *memory = calloc(bytes > 0 ? bytes : 1, 1);
    REQUIRE(memory != NULL);
    return memory;
}

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t word = ((seed + 1) * golden_ratio + offset) * golden_ratio;
    return word ^ (word >> 29);
}

void pattern_fill(void *buffer, size_t bytes, uint64_t seed)
{
    uint8_t *start = buffer;
    size_t offset = 0;
    for (; bytes - offset >= sizeof(uint64_t); offset += sizeof(uint64_t)) {
        uint64_t word = pattern_word(seed, offset);
        memcpy(start + offset, &word, sizeof(word));
    }
    uint64_t last = pattern_word(seed, offset);
    memcpy(start + offset, &last, bytes - offset);
}

void pattern_check(const void *buffer, size_t bytes, uint64_t seed)
{
    const uint8_t *start = buffer;
    size_t offset = 0;
    for (; bytes - offset >= sizeof(uint64_t); offset += sizeof(uint64_t)) {
        uint64_t word = pattern_word(seed, offset);
        if (memcmp(start + offset, &word, sizeof(word)) != 0) {
            fail("wrong data at offset %zu of %zu", offset, bytes);
        }
    }
    uint64_t last = pattern_word(seed, offset);
    if (memcmp(start + offset, &last, bytes - offset) != 0) {
        fail("wrong data at the end of %zu bytes", bytes);
    }
}

void lab(const char *format, ...)
{
    char command[LINE_BYTES] = "lab ";
    size_t used = strlen(command);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command + used, sizeof(command) - used, format, arguments);
    va_end(arguments);
    if (system(command) != 0) {
        fail("\"%s\" failed", command);
    }
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_seconds(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

size_t peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * KIB;
}

void require_growth_below(size_t start, size_t bound)
{
    printf("rank %d grew by %zu KiB\n", world_rank, (peak_memory() - start) / KIB);
    REQUIRE(peak_memory() - start < bound);
}

size_t open_descriptors(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    REQUIRE(folder != NULL);
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}
