/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages around 2 GiB and beyond 4 GiB, every byte checked, in little memory. Each buffer is one
 * tile mapped over and over. The receiver checks and clears each block as it arrives, before the
 * message comes round to that place again. The tiles' sizes are different primes, so an offset
 * that wraps shows, and so does a block that is missed.
 */
#include "test/mpi/support.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIB (KIB * MIB)
#define STRIDE_BYTES (64 * KIB)
#define GAP_BYTES 1000
#define BUFFER_BYTES (4 * GIB + 128 * MIB)
#define PATTERN_BYTES (61 * STRIDE_BYTES)

/* Several times what dgram can deliver in one call. */
#define RING_BYTES (509 * STRIDE_BYTES)

#define GROWTH_MAX_BYTES (48 * MIB)

static const size_t sizes[] = {2 * GIB - 1, 2 * GIB + 1, 4 * GIB + 1};

static uint8_t *buffer;
static uint8_t *pattern; /* what the sender's buffer repeats; it has no zero byte */

/* All of it is resident from the start, so that any growth is Open MPI's or dgram's. */
static uint8_t *map_tiles(size_t tile_bytes)
{
    int file = memfd_create("tile", MFD_CLOEXEC);
    uint8_t *start =
        mmap(NULL, BUFFER_BYTES + tile_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && file >= 0 && ftruncate(file, (off_t)tile_bytes) == 0);
    for (size_t offset = 0; offset < BUFFER_BYTES; offset += tile_bytes) {
        REQUIRE(mmap(start + offset, tile_bytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
    }
    close(file);
    return start;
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

static void check_and_clear(size_t offset, size_t length)
{
    if (memcmp(buffer + offset, pattern + offset % PATTERN_BYTES, length) != 0) {
        fail("wrong data in the %zu bytes at offset %zu", length, offset);
    }
    memset(buffer + offset, 0, length);
}

/* Fragments arrive in order, so a block is there once its last byte is. */
static void receive(size_t bytes, size_t block, MPI_Datatype type)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Count received;
    int done = 0;
    MPI_Irecv(buffer, 1, type, 0, 0, MPI_COMM_WORLD, &request);
    for (size_t checked = 0, offset = 0; checked < bytes;
         checked += block, offset += STRIDE_BYTES) {
        size_t length = bytes - checked < block ? bytes - checked : block;
        while (!done && (buffer[offset + length - 1] == 0 || checked + length == bytes)) {
            MPI_Test(&request, &done, &status);
        }
        check_and_clear(offset, length);
    }
    MPI_Get_elements_x(&status, MPI_BYTE, &received);
    REQUIRE((size_t)received == bytes);
    /* Whatever was written in a gap, or past the end, is still there. */
    REQUIRE(buffer[0] == 0 && memcmp(buffer, buffer + 1, RING_BYTES - 1) == 0);
}

static void transfer(size_t bytes, size_t block)
{
    MPI_Datatype type = describe(bytes, block);
    pattern_fill(pattern, PATTERN_BYTES, bytes + block);
    for (size_t i = 0; i < PATTERN_BYTES; i++) {
        pattern[i] = pattern[i] != 0 ? pattern[i] : 1;
    }
    if (world_rank == 0) {
        MPI_Send(buffer, 1, type, 1, 0, MPI_COMM_WORLD);
    } else {
        receive(bytes, block, type);
    }
    MPI_Type_free(&type);
}

static void around_the_limits(void)
{
    buffer = map_tiles(world_rank == 0 ? PATTERN_BYTES : RING_BYTES);
    pattern = world_rank == 0 ? buffer : allocate(PATTERN_BYTES);
    size_t start = peak_memory();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        transfer(sizes[i], STRIDE_BYTES);
        transfer(sizes[i], STRIDE_BYTES - GAP_BYTES);
    }
    require_growth_below(start, GROWTH_MAX_BYTES);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"around_the_limits", around_the_limits}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
