/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages around 2 GiB and beyond 4 GiB, in little memory. Each buffer is one tile mapped over and
 * over, except that the receiver has real memory for a sample of tiles. A tile's size divides no
 * power of two, so an offset that wraps shows.
 */
#include "test/mpi/support.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIB (KIB * MIB)
#define STRIDE_BYTES (64 * KIB)
#define GAP_BYTES 1000
#define TILE_BYTES (13 * STRIDE_BYTES)
#define TILES 5200
#define TILES_PER_SAMPLE 128
#define GROWTH_MAX_BYTES (48 * MIB)

static const size_t sizes[] = {2 * GIB - 1, 2 * GIB + 1, 4 * GIB + 1};
static const size_t blocks[] = {STRIDE_BYTES, STRIDE_BYTES - GAP_BYTES};

static uint8_t *buffer;
static uint8_t *tile; /* what the sender's buffer repeats */

static size_t end_of(size_t bytes, size_t block)
{
    return bytes / block * STRIDE_BYTES + bytes % block;
}

/* The receiver's samples are spread evenly, and lie around where each message ends. */
static bool is_sample(size_t index)
{
    bool near_end = false;
    for (size_t i = 0; i < COUNT_OF(sizes) * COUNT_OF(blocks); i++) {
        size_t last =
            end_of(sizes[i / COUNT_OF(blocks)], blocks[i % COUNT_OF(blocks)]) / TILE_BYTES;
        near_end |= index + 1 >= last && index <= last + 1;
    }
    return near_end || index % TILES_PER_SAMPLE == 0;
}

/* All of it is resident from the start, so that any growth is Open MPI's or dgram's. */
static void map_buffer(void)
{
    int file = memfd_create("tile", MFD_CLOEXEC);
    buffer = mmap(NULL, TILES * TILE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(buffer != MAP_FAILED && file >= 0 && ftruncate(file, TILE_BYTES) == 0);
    for (size_t index = 0; index < TILES; index++) {
        int kind = world_rank == 1 && is_sample(index) ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
        REQUIRE(mmap(buffer + index * TILE_BYTES, TILE_BYTES, PROT_READ | PROT_WRITE,
                     kind | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
    }
    close(file);
    tile = world_rank == 0 ? buffer : allocate(TILE_BYTES);
}

/* Whole blocks, and then the odd bytes. Without gaps, Open MPI sees that it is contiguous. */
static MPI_Datatype describe(size_t bytes, size_t block)
{
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
    MPI_Datatype whole;
    MPI_Type_vector((int)(bytes / block), (int)block, STRIDE_BYTES, MPI_BYTE, &parts[0]);
    const int lengths[] = {1, (int)(bytes % block)};
    const MPI_Aint places[] = {0, (MPI_Aint)(bytes / block * STRIDE_BYTES)};
    MPI_Type_create_struct(2, lengths, places, parts, &whole);
    MPI_Type_commit(&whole);
    MPI_Type_free(&parts[0]);
    return whole;
}

static void receive(size_t bytes, size_t block, MPI_Datatype type)
{
    size_t end = end_of(bytes, block);
    uint8_t guard = buffer[end] = (uint8_t)~tile[end % TILE_BYTES];
    MPI_Status status;
    MPI_Count received;
    MPI_Recv(buffer, 1, type, 0, 0, MPI_COMM_WORLD, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &received);
    REQUIRE((size_t)received == bytes && buffer[end] == guard);
    for (size_t offset = 0; offset < end; offset += STRIDE_BYTES) {
        size_t length = end - offset < block ? end - offset : block;
        size_t index = offset / TILE_BYTES;
        if ((index == 1 || is_sample(index)) &&
            memcmp(buffer + offset, tile + offset % TILE_BYTES, length) != 0) {
            fail("wrong data after offset %zu of %zu bytes", offset, bytes);
        }
    }
}

static void transfer(size_t bytes, size_t block)
{
    MPI_Datatype type = describe(bytes, block);
    pattern_fill(tile, TILE_BYTES, bytes + block);
    if (world_rank == 0) {
        MPI_Send(buffer, 1, type, 1, 0, MPI_COMM_WORLD);
    } else {
        receive(bytes, block, type);
    }
    MPI_Type_free(&type);
}

static void around_the_limits(void)
{
    map_buffer();
    size_t start = peak_memory();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        transfer(sizes[i], blocks[0]);
        transfer(sizes[i], blocks[1]);
    }
    require_growth_below(start, GROWTH_MAX_BYTES);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"around_the_limits", around_the_limits}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
