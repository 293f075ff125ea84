/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Rounds of mixed traffic for $SOAK_SECONDS, every byte checked, while test/extra/soak.sh changes
 * the network. Ranks sleep between rounds and between polls, so a soak can run beside other work.
 */
#include "test/mpi/support.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define POLL_SECONDS 0.002
#define REST_SECONDS 0.15
#define LARGEST_BYTES (2 * MIB)
#define BURST 200
#define BURST_BYTES 256
#define WINDOW_BYTES (256 * KIB)
#define PERIODS 20
#define RISE_BYTES (8 * KIB)
#define POOL_GROWTH_BYTES (4 * MIB)

/* Each of the two rails opens one more socket, once, whenever it first has a single partner. */
#define LATE_DESCRIPTORS 2

typedef struct usage {
    size_t heap;
    size_t resident;
    size_t descriptors;
} usage_t;

static uint8_t *outgoing;
static uint8_t *incoming;
static MPI_Win window; /* holds its rank's pattern */
static size_t bytes_checked;

/* A number below `bound` on which all ranks agree. */
static size_t draw(uint64_t seed, size_t bound)
{
    uint64_t word;
    pattern_fill(&word, sizeof(word), seed);
    return (word >> 16) % bound;
}

/* Small sizes are as likely as large ones. */
static size_t draw_bytes(uint64_t seed, size_t most)
{
    return draw(seed, (most >> draw(~seed, 16)) + 1);
}

static uint64_t seed_of(uint64_t round, int sender, int message)
{
    return round << 24 | (uint64_t)sender << 16 | (uint64_t)message;
}

static void check(const uint8_t *buffer, size_t bytes, uint64_t seed)
{
    pattern_check(buffer, bytes, seed);
    bytes_checked += bytes;
}

static void doze_until_done(int count, MPI_Request *requests)
{
    for (int done = 0; !done; sleep_seconds(POLL_SECONDS)) {
        for (int poll = 0; poll < 4 && !done; poll++) {
            MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
        }
    }
}

/* Each rank sends `count` messages of up to `most` bytes to another, a different one each round. */
static void exchange(uint64_t round, int count, size_t most)
{
    static MPI_Request requests[2 * BURST];
    int distance = 1 + (int)draw(round, (size_t)world_size - 1);
    int to = (world_rank + distance) % world_size;
    int from = (world_rank + world_size - distance) % world_size;
    for (int i = 0; i < count; i++) {
        uint64_t seed = seed_of(round, world_rank, i);
        size_t bytes = draw_bytes(seed, most);
        uint8_t *message = outgoing + (size_t)i * most;
        pattern_fill(message, bytes, seed);
        (round % 5 == 0 ? MPI_Issend : MPI_Isend)(message, (int)bytes, MPI_BYTE, to, 0, WORLD,
                                                  &requests[i]);
    }
    for (int i = 0; i < count; i++) {
        MPI_Irecv(incoming + (size_t)i * most, (int)most, MPI_BYTE, from, 0, WORLD,
                  &requests[count + i]);
    }
    doze_until_done(2 * count, requests);
    for (int i = 0; i < count; i++) {
        uint64_t seed = seed_of(round, from, i);
        check(incoming + (size_t)i * most, draw_bytes(seed, most), seed);
    }
}

static void all_to_all_on_a_new_communicator(uint64_t round)
{
    MPI_Comm comm;
    MPI_Request request;
    size_t bytes = draw_bytes(round, 128 * KIB);
    for (int to = 0; to < world_size; to++) {
        pattern_fill(outgoing + (size_t)to * bytes, bytes, seed_of(round, world_rank, to));
    }
    MPI_Comm_idup(WORLD, &comm, &request);
    doze_until_done(1, &request);
    MPI_Ialltoall(outgoing, (int)bytes, MPI_BYTE, incoming, (int)bytes, MPI_BYTE, comm, &request);
    doze_until_done(1, &request);
    MPI_Comm_free(&comm);
    for (int from = 0; from < world_size; from++) {
        check(incoming + (size_t)from * bytes, bytes, seed_of(round, from, world_rank));
    }
}

static void read_a_window(uint64_t round)
{
    MPI_Request request;
    int target = (int)draw(seed_of(round, world_rank, 0), (size_t)world_size);
    int bytes = (int)draw_bytes(round, WINDOW_BYTES);
    MPI_Rget(incoming, bytes, MPI_BYTE, target, 0, bytes, MPI_BYTE, window, &request);
    doze_until_done(1, &request);
    check(incoming, (size_t)bytes, (uint64_t)target);
}

static void open_window(void)
{
    uint8_t *memory;
    MPI_Win_allocate(WINDOW_BYTES, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    pattern_fill(memory, WINDOW_BYTES, (uint64_t)world_rank);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
}

/* Rank 0's clock decides for all. */
static bool time_is_up(double end)
{
    MPI_Request request;
    int up = seconds_now() >= end;
    MPI_Ibcast(&up, 1, MPI_INT, 0, WORLD, &request);
    doze_until_done(1, &request);
    return up;
}

static size_t resident_bytes(void)
{
    char line[128];
    char *resident;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file != NULL && fgets(line, sizeof(line), file) != NULL && fclose(file) == 0);
    strtoul(line, &resident, 10);
    return strtoul(resident, NULL, 10) * (size_t)getpagesize();
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Returns the least that was in use between rounds, which leaves out messages on their way. */
static usage_t run_for(double seconds)
{
    static uint64_t round;
    usage_t least = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    double end = seconds_now() + seconds;
    do {
        exchange(round, BURST, BURST_BYTES);
        exchange(round, 2, LARGEST_BYTES);
        all_to_all_on_a_new_communicator(round);
        read_a_window(round++);
        sleep_seconds(REST_SECONDS);
        struct mallinfo2 heap = mallinfo2();
        least.heap = smaller(least.heap, heap.uordblks + heap.hblkhd);
        least.resident = smaller(least.resident, resident_bytes());
        least.descriptors = smaller(least.descriptors, open_descriptors());
    } while (!time_is_up(end));
    return least;
}

static void report(const usage_t *usage)
{
    printf("rank %d checked %zu MiB; KiB of heap/KiB resident/descriptors:", world_rank,
           bytes_checked / MIB);
    for (size_t i = 0; i < PERIODS; i++) {
        printf(" %zu/%zu/%zu", usage[i].heap / KIB, usage[i].resident / KIB, usage[i].descriptors);
    }
    printf("\n");
    fflush(stdout);
}

/*
 * A pool grows in rare steps, each time that it meets a worse moment than any before. A leak
 * grows in every period. So the second half is judged by how often it grew, and by how much.
 */
static void require_flat(const usage_t *usage)
{
    const usage_t *middle = &usage[PERIODS / 2 - 1];
    const usage_t *last = &usage[PERIODS - 1];
    ptrdiff_t rises = 0;
    for (const usage_t *period = middle; period < last; period++) {
        rises += period[1].heap > period[0].heap + RISE_BYTES;
    }
    REQUIRE(2 * rises <= last - middle);
    REQUIRE(last->heap <= middle->heap + POOL_GROWTH_BYTES);
    REQUIRE(last->resident <= middle->resident + POOL_GROWTH_BYTES);
    REQUIRE(last->descriptors <= middle->descriptors + LATE_DESCRIPTORS);
}

static void soak(void)
{
    usage_t usage[PERIODS];
    const char *setting = getenv("SOAK_SECONDS");
    REQUIRE(setting != NULL);
    double seconds = strtod(setting, NULL);
    outgoing = allocate(2 * LARGEST_BYTES);
    incoming = allocate(2 * LARGEST_BYTES);
    pattern_fill(outgoing, 2 * LARGEST_BYTES, 0);
    pattern_fill(incoming, 2 * LARGEST_BYTES, 0);
    open_window();
    double start = seconds_now();
    for (int i = 0; i < PERIODS; i++) {
        usage[i] = run_for(start + seconds * (i + 1) / PERIODS - seconds_now());
    }
    report(usage);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    require_flat(usage);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"soak", soak}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
