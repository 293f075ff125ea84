/* SPDX-License-Identifier: BSD-3-Clause */

/* Ranks that are absent, flooded or sent rubbish. test_hardship.sh builds each one's network. */
#include "test/mpi/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static void send_pattern(uint8_t *buffer, size_t bytes, int to, uint64_t seed)
{
    pattern_fill(buffer, bytes, seed);
    MPI_Send(buffer, (int)bytes, MPI_BYTE, to, 0, WORLD);
}

static void receive_pattern(uint8_t *buffer, size_t bytes, int from, uint64_t seed)
{
    MPI_Recv(buffer, (int)bytes, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
    pattern_check(buffer, bytes, seed);
}

/* Proves the path and lets both ends measure its round trip. */
static void warm_up(void)
{
    for (int i = 0; i < 100; i++) {
        MPI_Barrier(WORLD);
    }
}

static void last_packet(void)
{
    const double absence_seconds = 1;
    uint8_t buffer[1000];
    double sent_at = 0;
    warm_up();
    if (world_rank == 0) {
        MPI_Request request;
        lab("cut from=h1 over=%zu first=1", sizeof(buffer));
        pattern_fill(buffer, sizeof(buffer), 1);
        sent_at = seconds_now();
        MPI_Isend(buffer, sizeof(buffer), MPI_BYTE, 1, 0, WORLD, &request);
        sleep_seconds(absence_seconds);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        receive_pattern(buffer, sizeof(buffer), 0, 1);
    }
    double arrived_at = seconds_now();
    MPI_Bcast(&sent_at, 1, MPI_DOUBLE, 0, WORLD);
    if (world_rank == 1) {
        printf("arrived after %.2f ms\n", (arrived_at - sent_at) * 1e3);
        /* A TCP sender would wait 200 ms before it resent. */
        REQUIRE(arrived_at - sent_at < 0.2);
    }
}

/* More than ob1's 16-bit sequence numbers can tell apart. */
#define FOLLOWERS 70000
#define HELD_BYTES 1000
#define HELD_MARK 0xee /* the network drops packets made of this until it is mended */

static void send_past_held_message(void)
{
    static uint8_t held[HELD_BYTES];
    static int numbers[FOLLOWERS];
    static MPI_Request requests[FOLLOWERS + 1];
    int done;
    memset(held, HELD_MARK, sizeof(held));
    MPI_Isend(held, sizeof(held), MPI_BYTE, 1, 0, WORLD, &requests[FOLLOWERS]);
    for (int i = 0; i < FOLLOWERS; i++) {
        numbers[i] = i;
        MPI_Isend(&numbers[i], 1, MPI_INT, 1, 1, WORLD, &requests[i]);
    }
    for (double end = seconds_now() + 0.3; seconds_now() < end;) {
        MPI_Iprobe(1, 0, WORLD, &done, MPI_STATUS_IGNORE);
    }
    lab("dropped held >dropped");
    lab("mend held");
    MPI_Waitall(FOLLOWERS + 1, requests, MPI_STATUSES_IGNORE);
}

static void held_back(void)
{
    uint8_t held[HELD_BYTES];
    warm_up();
    if (world_rank == 0) {
        send_past_held_message();
        return;
    }
    MPI_Recv(held, sizeof(held), MPI_BYTE, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    REQUIRE(held[0] == HELD_MARK && memcmp(held, held + 1, sizeof(held) - 1) == 0);
    for (int i = 0; i < FOLLOWERS; i++) {
        int number;
        MPI_Recv(&number, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        REQUIRE(number == i);
    }
}

/* The receiver is judged before it calls MPI again, since from then on ob1 holds messages too. */
static void flood(void)
{
    const size_t total = 256 * MIB;
    uint8_t buffer[4 * KIB];
    warm_up();
    size_t start = peak_memory();
    if (world_rank == 1) {
        sleep_seconds(1);
        require_growth_below(start, total / 8);
    }
    for (size_t i = 0; i < total / sizeof(buffer); i++) {
        if (world_rank == 0) {
            send_pattern(buffer, sizeof(buffer), 1, i);
        } else {
            receive_pattern(buffer, sizeof(buffer), 0, i);
        }
    }
    if (world_rank == 0) {
        require_growth_below(start, total / 8);
    }
}

/* A send that waits for credit should cost little more than its request. */
static void pending_sends(void)
{
    enum {
        SENDS = 50000,
        BYTES = 300
    };
    static uint8_t buffer[BYTES];
    static MPI_Request requests[SENDS];
    warm_up();
    if (world_rank == 1) {
        sleep_seconds(0.5);
        for (int i = 0; i < SENDS; i++) {
            receive_pattern(buffer, BYTES, 0, 1);
        }
        return;
    }
    size_t start = peak_memory();
    pattern_fill(buffer, BYTES, 1);
    for (int i = 0; i < SENDS; i++) {
        MPI_Isend(buffer, BYTES, MPI_BYTE, 1, 0, WORLD, &requests[i]);
    }
    require_growth_below(start, 2 * KIB * SENDS);
    MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 waits for a message from anyone, which rank 1 sends long after the others have left. */
static void last_worker(void)
{
    uint8_t buffer[100];
    warm_up();
    if (world_rank == 0) {
        receive_pattern(buffer, sizeof(buffer), MPI_ANY_SOURCE, 1);
    } else if (world_rank == 1) {
        sleep_seconds(1);
        send_pattern(buffer, sizeof(buffer), 0, 1);
    }
}

/* Everyone sends to rank 0, which keeps looking away, so that its socket has to hold the data. */
static void incast(void)
{
    enum {
        ROUNDS = 200,
        BYTES = 48 * 1024
    };
    static uint8_t buffer[BYTES];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        if (world_rank > 0) {
            send_pattern(buffer, BYTES, 0, round * 100 + (uint64_t)world_rank);
            continue;
        }
        sleep_seconds(0.001);
        for (int from = 1; from < world_size; from++) {
            receive_pattern(buffer, BYTES, from, round * 100 + (uint64_t)from);
        }
    }
}

/* Makes the file "started", then trades messages until the file "stop" exists. */
static void until_stopped(void)
{
    uint8_t buffer[5000];
    int stop = 0;
    warm_up();
    FILE *started = fopen("started", "w");
    REQUIRE(started != NULL);
    fclose(started);
    for (uint64_t round = 0; !stop; round++) {
        if (world_rank == 0) {
            send_pattern(buffer, sizeof(buffer), 1, round);
            stop = access("stop", F_OK) == 0;
        } else {
            receive_pattern(buffer, sizeof(buffer), 0, round);
        }
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, WORLD);
    }
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"last_packet", last_packet},
        {"held_back", held_back},
        {"flood", flood},
        {"incast", incast},
        {"until_stopped", until_stopped},
        {"pending_sends", pending_sends},
        {"last_worker", last_worker},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
