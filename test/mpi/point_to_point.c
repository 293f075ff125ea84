/* SPDX-License-Identifier: BSD-3-Clause */

/* Messages of every size, mode and layout, sent round the ring of ranks and checked byte by byte.
 */
#include "test/mpi/support.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NEXT ((world_rank + 1) % world_size)
#define PREVIOUS ((world_rank + world_size - 1) % world_size)
#define GUARD_BYTES 64
#define GUARD_SEED 0
#define HEADER_MARGIN_BYTES 96 /* more than ob1's header and ours */

typedef int send_t(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int start_t(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

/* One message to the next rank, and the room for one from the previous. */
typedef struct swap {
    size_t bytes;
    uint64_t seed; /* plus the sender's rank */
    uint8_t *out;
    uint8_t *in;
} swap_t;

static swap_t swap_begin(size_t bytes)
{
    static uint64_t swaps;
    swap_t swap = {bytes, ++swaps << 16, allocate(bytes), allocate(bytes + GUARD_BYTES)};
    pattern_fill(swap.out, bytes, swap.seed + (uint64_t)world_rank);
    pattern_fill(swap.in + bytes, GUARD_BYTES, GUARD_SEED);
    return swap;
}

static void swap_free(swap_t *swap)
{
    free(swap->out);
    free(swap->in);
}

static void swap_end(swap_t *swap, const MPI_Status *status)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    REQUIRE((size_t)count == swap->bytes);
    pattern_check(swap->in, swap->bytes, swap->seed + (uint64_t)PREVIOUS);
    pattern_check(swap->in + swap->bytes, GUARD_BYTES, GUARD_SEED);
    swap_free(swap);
}

static void exchange(size_t bytes)
{
    swap_t swap = swap_begin(bytes);
    MPI_Status status;
    MPI_Sendrecv(swap.out, (int)bytes, MPI_BYTE, NEXT, 0, swap.in, (int)bytes + GUARD_BYTES,
                 MPI_BYTE, PREVIOUS, 0, WORLD, &status);
    swap_end(&swap, &status);
}

static size_t parameter(const char *name)
{
    int provided;
    int index;
    int count;
    size_t value = 0;
    MPI_T_cvar_handle handle;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    REQUIRE(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
    MPI_T_finalize();
    REQUIRE(value > HEADER_MARGIN_BYTES);
    return value;
}

static size_t eager_limit;
static size_t max_send_size;
static size_t first_fragment;

static void read_limits(void)
{
    if (eager_limit == 0) {
        eager_limit = parameter("btl_dgram_eager_limit");
        max_send_size = parameter("btl_dgram_max_send_size");
        first_fragment = parameter("btl_dgram_rndv_eager_limit");
    }
}

/* One size for each way that a message can travel. */
static void for_each_protocol(void (*test)(size_t bytes))
{
    read_limits();
    const size_t sizes[] = {8,
                            256,
                            1000,
                            9000,
                            eager_limit - HEADER_MARGIN_BYTES,
                            eager_limit + 1,
                            eager_limit + max_send_size + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        test(sizes[i]);
    }
}

static void sizes(void)
{
    for (size_t power = 1; power <= MIB; power *= 2) {
        exchange(power - 1);
        exchange(power);
        exchange(power + 1);
    }
    for_each_protocol(exchange);
}

static void exchange_each(size_t first, size_t last)
{
    for (size_t bytes = first; bytes <= last; bytes++) {
        exchange(bytes);
    }
}

/* Every size up to two packets, which takes in ob1's inline limit. */
static void packet_edges(void)
{
    exchange_each(0, 3000);
}

/* Headers move each threshold by an amount that a program cannot see, so try all sizes near it. */
static void large_edges(void)
{
    read_limits();
    exchange_each(60 * KIB, 64 * KIB + HEADER_MARGIN_BYTES);
    exchange_each(eager_limit - HEADER_MARGIN_BYTES, eager_limit + 1);
    exchange_each(max_send_size - HEADER_MARGIN_BYTES, max_send_size + 1);
    exchange_each(first_fragment + max_send_size - HEADER_MARGIN_BYTES,
                  first_fragment + max_send_size + 1);
}

static void huge(void)
{
    exchange(16 * MIB + 3);
    exchange(256 * MIB);
}

/* The barrier makes a ready send legal. */
static MPI_Request receive_early(swap_t *swap)
{
    MPI_Request request;
    MPI_Irecv(swap->in, (int)swap->bytes, MPI_BYTE, PREVIOUS, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    return request;
}

/* A completed send's buffer is the user's again, even while its packets are still being resent. */
static void finish_after_send(swap_t *swap, MPI_Request *receive)
{
    MPI_Status status;
    memset(swap->out, 0xff, swap->bytes);
    MPI_Wait(receive, &status);
    swap_end(swap, &status);
}

static void send_blocking(size_t bytes, send_t *send)
{
    swap_t swap = swap_begin(bytes);
    MPI_Request receive = receive_early(&swap);
    send(swap.out, (int)bytes, MPI_BYTE, NEXT, 0, WORLD);
    finish_after_send(&swap, &receive);
}

static void send_with_request(size_t bytes, start_t *start, bool persistent)
{
    swap_t swap = swap_begin(bytes);
    MPI_Request receive = receive_early(&swap);
    MPI_Request send;
    start(swap.out, (int)bytes, MPI_BYTE, NEXT, 0, WORLD, &send);
    if (persistent) {
        MPI_Start(&send);
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    if (persistent) {
        MPI_Request_free(&send);
    }
    finish_after_send(&swap, &receive);
}

/* The message is there before its receive, and a synchronous send must wait for that. */
static void send_unexpected(size_t bytes)
{
    swap_t swap = swap_begin(bytes);
    MPI_Request send;
    MPI_Message message;
    MPI_Status status;
    int done;
    MPI_Issend(swap.out, (int)bytes, MPI_BYTE, NEXT, 0, WORLD, &send);
    MPI_Probe(PREVIOUS, 0, WORLD, &status);
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    REQUIRE(!done);
    MPI_Barrier(WORLD);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
    MPI_Mrecv(swap.in, (int)bytes, MPI_BYTE, &message, &status);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    swap_end(&swap, &status);
}

static void every_mode(size_t bytes)
{
    send_t *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    start_t *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    start_t *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init};
    int room = 8 * (int)(bytes + 4 * KIB);
    void *attached = allocate((size_t)room);
    MPI_Buffer_attach(attached, room);
    for (size_t i = 0; i < COUNT_OF(blocking); i++) {
        send_blocking(bytes, blocking[i]);
        send_with_request(bytes, immediate[i], false);
        send_with_request(bytes, persistent[i], true);
    }
    MPI_Buffer_detach(&attached, &room);
    free(attached);
    send_unexpected(bytes);
}

static void modes(void)
{
    for_each_protocol(every_mode);
}

/* Many messages of mixed sizes at once are matched in the order sent. */
static void order(void)
{
    enum {
        MESSAGES = 300
    };
    swap_t swaps[MESSAGES];
    MPI_Request sends[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        swaps[i] = swap_begin((size_t)i * 7919 % (i % 30 == 0 ? 300000 : i % 3 == 0 ? 5000 : 100));
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(swaps[i].out, (int)swaps[i].bytes, MPI_BYTE, NEXT, i, WORLD, &sends[i]);
    }
    MPI_Status statuses[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(swaps[i].in, (int)swaps[i].bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 &statuses[i]);
        REQUIRE(statuses[i].MPI_TAG == i);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        swap_end(&swaps[i], &statuses[i]);
    }
}

static size_t span_of(MPI_Datatype type, int count)
{
    MPI_Aint lower;
    MPI_Aint extent;
    MPI_Type_get_extent(type, &lower, &extent);
    return (size_t)(lower + extent * count);
}

/* The gaps must stay as they were: the same message sent to oneself shows what to expect. */
static void exchange_typed(MPI_Datatype out_type, int out_count, MPI_Datatype in_type, int in_count)
{
    size_t out_span = span_of(out_type, out_count);
    size_t in_span = span_of(in_type, in_count);
    swap_t swap = swap_begin(out_span > in_span ? out_span : in_span);
    uint8_t *expected = allocate(in_span);
    MPI_Sendrecv(swap.out, out_count, out_type, NEXT, 0, swap.in, in_count, in_type, PREVIOUS, 0,
                 WORLD, MPI_STATUS_IGNORE);
    pattern_fill(swap.out, swap.bytes, swap.seed + (uint64_t)PREVIOUS);
    MPI_Sendrecv(swap.out, out_count, out_type, 0, 0, expected, in_count, in_type, 0, 0,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
    REQUIRE(memcmp(swap.in, expected, in_span) == 0);
    free(expected);
    swap_free(&swap);
}

static void every_datatype(size_t bytes)
{
    MPI_Datatype types[4];
    MPI_Type_vector(3, 5, 11, MPI_BYTE, &types[0]);
    MPI_Type_indexed(3, (int[]){100, 1, 30}, (int[]){40, 3, 5}, MPI_SHORT, &types[1]);
    MPI_Type_create_struct(3, (int[]){1, 2, 3}, (MPI_Aint[]){0, 8, 28},
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_INT}, &types[2]);
    MPI_Type_create_subarray(2, (int[]){4, 700}, (int[]){3, 500}, (int[]){1, 99}, MPI_ORDER_C,
                             MPI_INT, &types[3]);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        int size;
        MPI_Type_commit(&types[i]);
        MPI_Type_size(types[i], &size);
        int count = (int)bytes > size ? (int)bytes / size : 1;
        exchange_typed(types[i], count, types[i], count);
        exchange_typed(types[i], count, MPI_PACKED, count * size);
        exchange_typed(MPI_PACKED, count * size, types[i], count);
        MPI_Type_free(&types[i]);
    }
}

static void datatypes(void)
{
    for_each_protocol(every_datatype);
}

static void receive_short(size_t bytes, size_t room, bool posted_first)
{
    swap_t swap = swap_begin(bytes);
    MPI_Request send;
    MPI_Request receive;
    int class;
    pattern_fill(swap.in + room, bytes - room + GUARD_BYTES, GUARD_SEED);
    if (posted_first) {
        MPI_Irecv(swap.in, (int)room, MPI_BYTE, PREVIOUS, 0, WORLD, &receive);
        MPI_Barrier(WORLD);
    }
    MPI_Isend(swap.out, (int)bytes, MPI_BYTE, NEXT, 0, WORLD, &send);
    if (!posted_first) {
        MPI_Probe(PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(swap.in, (int)room, MPI_BYTE, PREVIOUS, 0, WORLD, &receive);
    }
    MPI_Error_class(MPI_Wait(&receive, MPI_STATUS_IGNORE), &class);
    REQUIRE(class == MPI_ERR_TRUNCATE);
    REQUIRE(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    /* Any late write has come by the time that a later message has. */
    exchange(1);
    pattern_check(swap.in, room, swap.seed + (uint64_t)PREVIOUS);
    pattern_check(swap.in + room, bytes - room + GUARD_BYTES, GUARD_SEED);
    swap_free(&swap);
}

static void every_short_receive(size_t bytes)
{
    const size_t rooms[] = {1, bytes / 2, bytes - 1};
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        receive_short(bytes, rooms[i], true);
        receive_short(bytes, rooms[i], false);
    }
}

static void truncation(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for_each_protocol(every_short_receive);
    every_short_receive(16 * MIB);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"sizes", sizes},
        {"packet_edges", packet_edges},
        {"large_edges", large_edges},
        {"huge", huge},
        {"modes", modes},
        {"order", order},
        {"datatypes", datatypes},
        {"truncation", truncation},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
