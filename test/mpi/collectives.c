/* SPDX-License-Identifier: BSD-3-Clause */

/* Every blocking collective, with every element of every result checked. */
#include "test/mpi/support.h"

#include <stdbool.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define TYPE MPI_UINT32_T
#define MAX_RANKS 64
#define EVERYONE (-1) /* as a block's destination */

/* A buffer with one block for each of several ranks. */
typedef struct blocks {
    int count;
    int ranks[MAX_RANKS];
    int lengths[MAX_RANKS];
    int offsets[MAX_RANKS];
    int byte_offsets[MAX_RANKS];
    MPI_Aint wide_byte_offsets[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    uint32_t *data;
} blocks_t;

typedef enum form {
    PLAIN,
    V_FORM,
    W_FORM
} form_t;

static int length;       /* of a block, in elements */
static int root;         /* differs from one round to the next */
static uint32_t call_id; /* keeps an earlier call's data from passing for this one's */

static uint32_t element(int from, int to, int index)
{
    return (((call_id * MAX_RANKS + (uint32_t)from) * MAX_RANKS + (uint32_t)to) * 2654435761U) +
           (uint32_t)index * 40503U;
}

static int length_between(int from, int to, form_t form)
{
    return form == PLAIN ? length : length + (from + 2 * to + 2) % 3;
}

static void add_block(blocks_t *blocks, int rank, int block_length)
{
    int i = blocks->count++;
    blocks->ranks[i] = rank;
    blocks->lengths[i] = block_length;
    blocks->offsets[i] = i == 0 ? 0 : blocks->offsets[i - 1] + blocks->lengths[i - 1];
    blocks->byte_offsets[i] = blocks->offsets[i] * (int)sizeof(uint32_t);
    blocks->wide_byte_offsets[i] = blocks->byte_offsets[i];
    blocks->types[i] = TYPE;
}

static uint32_t *allocate_blocks(int count)
{
    return allocate((size_t)count * ((size_t)length + 2) * sizeof(uint32_t));
}

/* Blocks for `count` ranks from `first` on, round the ring. */
static blocks_t outgoing(int first, int count, form_t form)
{
    blocks_t blocks = {.data = allocate_blocks(count)};
    for (int i = 0; i < count; i++) {
        int to = first == EVERYONE ? EVERYONE : (first + i) % world_size;
        add_block(&blocks, to, length_between(world_rank, to, form));
        for (int j = 0; j < blocks.lengths[i]; j++) {
            blocks.data[blocks.offsets[i] + j] = element(world_rank, to, j);
        }
    }
    return blocks;
}

static blocks_t incoming(int first, int count, int to, form_t form)
{
    blocks_t blocks = {.data = allocate_blocks(count)};
    for (int i = 0; i < count; i++) {
        int from = (first + i) % world_size;
        add_block(&blocks, from, length_between(from, to, form));
    }
    return blocks;
}

static void finish(blocks_t *out, blocks_t *in, int to, bool received)
{
    for (int i = 0; received && i < in->count; i++) {
        for (int j = 0; j < in->lengths[i]; j++) {
            REQUIRE(in->data[in->offsets[i] + j] == element(in->ranks[i], to, j));
        }
    }
    free(out->data);
    free(in->data);
    call_id++;
}

/* The result is the sum over the first `ranks` ranks. */
static void finish_sum(blocks_t *out, blocks_t *in, int to, int ranks)
{
    for (int j = 0; ranks > 0 && j < length; j++) {
        uint32_t sum = 0;
        for (int from = 0; from < ranks; from++) {
            sum += element(from, to, j);
        }
        REQUIRE(in->data[j] == sum);
    }
    finish(out, in, to, false);
}

static void bcast(void)
{
    blocks_t out = outgoing(EVERYONE, 1, PLAIN);
    blocks_t in = incoming(root, 1, EVERYONE, PLAIN);
    MPI_Bcast(world_rank == root ? out.data : in.data, length, TYPE, root, WORLD);
    finish(&out, &in, EVERYONE, world_rank != root);
}

static void gather(form_t form)
{
    blocks_t out = outgoing(root, 1, form);
    blocks_t in = incoming(0, world_size, root, form);
    if (form == PLAIN) {
        MPI_Gather(out.data, length, TYPE, in.data, length, TYPE, root, WORLD);
    } else {
        MPI_Gatherv(out.data, out.lengths[0], TYPE, in.data, in.lengths, in.offsets, TYPE, root,
                    WORLD);
    }
    finish(&out, &in, root, world_rank == root);
}

static void scatter(form_t form)
{
    blocks_t out = outgoing(0, world_size, form);
    blocks_t in = incoming(root, 1, world_rank, form);
    if (form == PLAIN) {
        MPI_Scatter(out.data, length, TYPE, in.data, length, TYPE, root, WORLD);
    } else {
        MPI_Scatterv(out.data, out.lengths, out.offsets, TYPE, in.data, in.lengths[0], TYPE, root,
                     WORLD);
    }
    finish(&out, &in, world_rank, true);
}

static void allgather(form_t form)
{
    blocks_t out = outgoing(EVERYONE, 1, form);
    blocks_t in = incoming(0, world_size, EVERYONE, form);
    if (form == PLAIN) {
        MPI_Allgather(out.data, length, TYPE, in.data, length, TYPE, WORLD);
    } else {
        MPI_Allgatherv(out.data, out.lengths[0], TYPE, in.data, in.lengths, in.offsets, TYPE,
                       WORLD);
    }
    finish(&out, &in, EVERYONE, true);
}

static void alltoall(form_t form)
{
    blocks_t out = outgoing(0, world_size, form);
    blocks_t in = incoming(0, world_size, world_rank, form);
    if (form == PLAIN) {
        MPI_Alltoall(out.data, length, TYPE, in.data, length, TYPE, WORLD);
    } else if (form == V_FORM) {
        MPI_Alltoallv(out.data, out.lengths, out.offsets, TYPE, in.data, in.lengths, in.offsets,
                      TYPE, WORLD);
    } else {
        MPI_Alltoallw(out.data, out.lengths, out.byte_offsets, out.types, in.data, in.lengths,
                      in.byte_offsets, in.types, WORLD);
    }
    finish(&out, &in, world_rank, true);
}

static void reduce(void)
{
    blocks_t out = outgoing(root, 1, PLAIN);
    blocks_t in = incoming(0, 1, root, PLAIN);
    MPI_Reduce(out.data, in.data, length, TYPE, MPI_SUM, root, WORLD);
    finish_sum(&out, &in, root, world_rank == root ? world_size : 0);
}

typedef int reduction_t(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);

static void reduce_to_all(reduction_t *reduction, int ranks_summed)
{
    blocks_t out = outgoing(EVERYONE, 1, PLAIN);
    blocks_t in = incoming(0, 1, EVERYONE, PLAIN);
    reduction(out.data, in.data, length, TYPE, MPI_SUM, WORLD);
    finish_sum(&out, &in, EVERYONE, ranks_summed);
}

static void reduce_scatter(form_t form)
{
    blocks_t out = outgoing(0, world_size, PLAIN);
    blocks_t in = incoming(0, 1, world_rank, PLAIN);
    if (form == PLAIN) {
        MPI_Reduce_scatter_block(out.data, in.data, length, TYPE, MPI_SUM, WORLD);
    } else {
        MPI_Reduce_scatter(out.data, in.data, out.lengths, TYPE, MPI_SUM, WORLD);
    }
    finish_sum(&out, &in, world_rank, world_size);
}

/* In the graph, each rank sends to the next two and so hears from the two before it. */
static int second_before(void)
{
    return (world_rank + 2 * world_size - 2) % world_size;
}

static MPI_Comm make_graph(void)
{
    int sources[] = {second_before(), (second_before() + 1) % world_size};
    int destinations[] = {(world_rank + 1) % world_size, (world_rank + 2) % world_size};
    int weights[] = {1, 1};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(WORLD, 2, sources, weights, 2, destinations, weights,
                                   MPI_INFO_NULL, 0, &graph);
    return graph;
}

static void neighbor_allgather(MPI_Comm graph, form_t form)
{
    blocks_t out = outgoing(EVERYONE, 1, form);
    blocks_t in = incoming(second_before(), 2, EVERYONE, form);
    if (form == PLAIN) {
        MPI_Neighbor_allgather(out.data, length, TYPE, in.data, length, TYPE, graph);
    } else {
        MPI_Neighbor_allgatherv(out.data, out.lengths[0], TYPE, in.data, in.lengths, in.offsets,
                                TYPE, graph);
    }
    finish(&out, &in, EVERYONE, true);
}

static void neighbor_alltoall(MPI_Comm graph, form_t form)
{
    blocks_t out = outgoing(world_rank + 1, 2, form);
    blocks_t in = incoming(second_before(), 2, world_rank, form);
    if (form == PLAIN) {
        MPI_Neighbor_alltoall(out.data, length, TYPE, in.data, length, TYPE, graph);
    } else if (form == V_FORM) {
        MPI_Neighbor_alltoallv(out.data, out.lengths, out.offsets, TYPE, in.data, in.lengths,
                               in.offsets, TYPE, graph);
    } else {
        MPI_Neighbor_alltoallw(out.data, out.lengths, out.wide_byte_offsets, out.types, in.data,
                               in.lengths, in.wide_byte_offsets, in.types, graph);
    }
    finish(&out, &in, world_rank, true);
}

static void every_collective(MPI_Comm graph)
{
    bcast();
    reduce();
    reduce_to_all(MPI_Allreduce, world_size);
    reduce_to_all(MPI_Scan, world_rank + 1);
    reduce_to_all(MPI_Exscan, world_rank);
    for (form_t form = PLAIN; form <= V_FORM; form++) {
        gather(form);
        scatter(form);
        allgather(form);
        reduce_scatter(form);
        neighbor_allgather(graph, form);
    }
    for (form_t form = PLAIN; form <= W_FORM; form++) {
        alltoall(form);
        neighbor_alltoall(graph, form);
    }
}

/* The last length makes about 1 MiB in all ranks' buffers together, whatever their number. */
static void all(void)
{
    REQUIRE(world_size <= MAX_RANKS);
    const int lengths[] = {1, 500, (int)(MIB / sizeof(uint32_t)) / world_size / world_size + 1};
    MPI_Comm graph = make_graph();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        length = lengths[i];
        root = (root + 1) % world_size;
        every_collective(graph);
    }
    MPI_Comm_free(&graph);
}

/* No rank leaves before the last has come. */
static void barrier(void)
{
    if (world_rank == world_size - 1) {
        sleep_seconds(0.01);
    }
    double times[2] = {seconds_now()};
    MPI_Barrier(WORLD);
    times[1] = -seconds_now();
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, WORLD);
    REQUIRE(times[0] <= -times[1]);
}

/* MPI_Finalize follows at once, with the barrier's last packets perhaps still lost. */
static void last_barrier(void)
{
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"all", all},
        {"barrier", barrier},
        {"last_barrier", last_barrier},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
