/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Rounds of mixed traffic for $SOAK_SECONDS, every byte checked, while test/extra/soak.sh changes
 * the network. Ranks sleep between rounds and between polls, so a soak can run beside other work.
 *
 * After a warm-up, each rank must keep coming back to the heap that it had then, to the byte, and
 * to the same number of descriptors.
 */
#include "test/mpi/heap.h"
#include "test/mpi/support.h"
#include "test/mpi/usage.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define POLL_SECONDS 0.002
#define REST_SECONDS 0.15
#define LARGEST_BYTES (2 * MIB)
#define BURST 200
#define BURST_BYTES 256
#define WINDOW_BYTES (256 * KIB)
#define PERIOD_SECONDS 60

/* Longer than the network takes to go through all its faults, and so to be whole for a while. */
#define SETTLING_SECONDS 70

/* The warm-up has more messages under way, of every size, than any round can. */
#define FLOOD (4 * BURST)
#define FLOOD_OF_LARGE 16
#define BLACKOUT_SECONDS 4
#define WARM_ROUNDS 10

/* dgram's two pools when full. Pages come and go with them, so resident memory cannot be exact. */
#define IDLE_BYTES_MAX (16 * MIB)

static uint8_t *outgoing;
static uint8_t *incoming;
static MPI_Win window; /* its rank's pattern, and then a counter for the rank before */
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

static void read_window_of(int target, size_t bytes)
{
    MPI_Request request;
    MPI_Rget(incoming, (int)bytes, MPI_BYTE, target, 0, (int)bytes, MPI_BYTE, window, &request);
    doze_until_done(1, &request);
    check(incoming, bytes, (uint64_t)target);
}

/* An addition that was lost or repeated shows in the next. */
static void count_at_next_rank(uint64_t round)
{
    const uint64_t one = 1;
    uint64_t before;
    MPI_Request request;
    MPI_Rget_accumulate(&one, 1, MPI_UINT64_T, &before, 1, MPI_UINT64_T,
                        (world_rank + 1) % world_size, WINDOW_BYTES, 1, MPI_UINT64_T, MPI_SUM,
                        window, &request);
    doze_until_done(1, &request);
    REQUIRE(before == round);
}

static void open_window(void)
{
    uint8_t *memory;
    MPI_Win_allocate(WINDOW_BYTES + sizeof(uint64_t), 1, MPI_INFO_NULL, WORLD, &memory, &window);
    memset(memory + WINDOW_BYTES, 0, sizeof(uint64_t));
    pattern_fill(memory, WINDOW_BYTES, (uint64_t)world_rank);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
}

static bool all_agree(bool opinion)
{
    MPI_Request request;
    int all = opinion;
    MPI_Iallreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, WORLD, &request);
    doze_until_done(1, &request);
    return all;
}

static void run_round(void)
{
    static uint64_t round;
    exchange(round, BURST, BURST_BYTES);
    exchange(round, 2, LARGEST_BYTES);
    all_to_all_on_a_new_communicator(round);
    read_window_of((int)draw(seed_of(round, world_rank, 0), (size_t)world_size),
                   draw_bytes(round, WINDOW_BYTES));
    count_at_next_rank(round);
    round++;
    sleep_seconds(REST_SECONDS);
}

/* Takes delivery of what other ranks have sent ahead, which dgram would otherwise be holding. */
static usage_t usage_at_rest(void)
{
    for (int poll = 0, found = 0; poll < 100; poll++) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    }
    return usage_now();
}

/*
 * Open MPI's free lists, and its buffers for unexpected messages, grow to the worst moment so far
 * and never shrink. This makes the worst: all are sent at once, and arrive before any receive.
 */
static void flood(int count, size_t bytes, bool synchronous)
{
    static MPI_Request requests[2 * FLOOD];
    int to = (world_rank + 1) % world_size;
    int from = (world_rank + world_size - 1) % world_size;
    for (int tag = 0; tag < count; tag++) {
        (synchronous ? MPI_Issend : MPI_Isend)(outgoing, (int)bytes, MPI_BYTE, to, tag, WORLD,
                                               &requests[tag]);
    }
    MPI_Probe(from, count - 1, WORLD, MPI_STATUS_IGNORE);
    for (int tag = 0; tag < count; tag++) {
        MPI_Irecv(incoming + (size_t)tag * bytes, (int)bytes, MPI_BYTE, from, tag, WORLD,
                  &requests[count + tag]);
    }
    doze_until_done(2 * count, requests);
}

/* dgram makes paths between cards of different rails only once the likely ones seem dead. */
static void make_every_path(void)
{
    MPI_Request request;
    MPI_Barrier(WORLD);
    sleep_seconds(REST_SECONDS);
    lab("cut from=h%d name=warm%d", world_rank + 1, world_rank);
    MPI_Ialltoall(outgoing, 1, MPI_BYTE, incoming, 1, MPI_BYTE, WORLD, &request);
    sleep_seconds(BLACKOUT_SECONDS);
    lab("mend warm%d", world_rank);
    doze_until_done(1, &request);
}

/* Returns the usage that a rank must keep to. */
static usage_t warm_up(void)
{
    make_every_path();
    for (size_t bytes = 1; bytes <= 2 * LARGEST_BYTES / FLOOD_OF_LARGE; bytes *= 2) {
        int count = bytes / 2 <= BURST_BYTES ? FLOOD : FLOOD_OF_LARGE;
        flood(count, bytes, false);
        flood(count, bytes, true);
    }
    for (int target = 0; target < world_size; target++) {
        read_window_of(target, WINDOW_BYTES);
    }
    for (int i = 0; i < WARM_ROUNDS; i++) {
        run_round();
        all_agree(true);
    }
    usage_t least = {.heap = SIZE_MAX};
    for (int i = 0; i < WARM_ROUNDS; i++) {
        run_round();
        usage_t now = usage_at_rest();
        if (now.heap < least.heap) {
            least = now;
            heap_mark();
        }
    }
    return least;
}

static void report(const usage_t *usage)
{
    printf("rank %d: %zu MiB checked; %zu bytes of heap, and %zu KiB idle; %zu KiB resident; "
           "%zu descriptors\n",
           world_rank, bytes_checked / MIB, usage->heap, usage->idle / KIB, usage->resident / KIB,
           usage->descriptors);
    fflush(stdout);
}

/* Data that awaits an acknowledgement is no leak, so the rounds go on until a rank has none. */
static void require_return_to(usage_t *start)
{
    double end = seconds_now() + SETTLING_SECONDS;
    bool back = false;
    usage_t usage;
    do {
        run_round();
        if (!back) {
            usage = usage_at_rest();
            back = usage.heap <= start->heap && usage.descriptors <= start->descriptors;
        }
        if (!back && seconds_now() > end) {
            heap_print_changes();
            fail("leaked %td bytes and %td descriptors", (ptrdiff_t)(usage.heap - start->heap),
                 (ptrdiff_t)(usage.descriptors - start->descriptors));
        }
    } while (!all_agree(back));
    report(&usage);
    /* What was freed since, such as an event that PMIx had cached, must not hide a leak. */
    start->heap = usage.heap;
    REQUIRE(usage.idle <= IDLE_BYTES_MAX);
    REQUIRE(usage.resident <= start->resident + IDLE_BYTES_MAX);
}

static void start_the_faults(void)
{
    FILE *file = fopen("warm", "w");
    REQUIRE(file != NULL && fclose(file) == 0);
}

static void soak(void)
{
    const char *setting = getenv("SOAK_SECONDS");
    REQUIRE(setting != NULL);
    outgoing = allocate(2 * LARGEST_BYTES);
    incoming = allocate(2 * LARGEST_BYTES);
    open_window();
    usage_open();
    printf("rank %d is warming up\n", world_rank); /* and so is the buffer of stdout */
    usage_t start = warm_up();
    report(&start);
    all_agree(true);
    start_the_faults();
    double end = seconds_now() + strtod(setting, NULL);
    do {
        double pause = seconds_now() + PERIOD_SECONDS;
        while (!all_agree(seconds_now() >= pause || seconds_now() >= end)) {
            run_round();
        }
        require_return_to(&start);
    } while (!all_agree(seconds_now() >= end));
    usage_close();
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"soak", soak}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
