/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define VALUE_KINDS 997

MPI_Comm duplicate(MPI_Comm comm)
{
    MPI_Comm copy;
    REQUIRE(MPI_Comm_dup(comm, &copy) == MPI_SUCCESS);
    return copy;
}

int ints_in(MPI_Datatype type)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    return bytes / (int)sizeof(int);
}

MPI_Datatype make_shuffled_type(void)
{
    static const int places[] = {0, 2, 1, 3};
    MPI_Datatype type;
    MPI_Type_create_indexed_block(COUNT_OF(places), 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

MPI_Comm make_half(MPI_Comm world)
{
    MPI_Comm half;
    REQUIRE(MPI_Comm_split(world, world_rank < world_size / 2, 0, &half) == MPI_SUCCESS);
    return half;
}

int join_halves(MPI_Comm half, MPI_Comm bridge, MPI_Comm *joined)
{
    int other_leader = world_rank < world_size / 2 ? world_size / 2 : 0;
    return MPI_Intercomm_create(half, 0, bridge, other_leader, 0, joined);
}

int value_of(const trial_t *trial, int from, int to, int index)
{
    return VALUE_UNIT * (1 + (from * 131 + to * 17 + index + trial->round * 7) % VALUE_KINDS);
}

static size_t buffer_bytes(const trial_t *trial)
{
    return (size_t)trial->count * (size_t)world_size * sizeof(int);
}

static int *map_buffer(const trial_t *trial)
{
    int *buffer =
        mmap(NULL, buffer_bytes(trial), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(buffer != MAP_FAILED);
    return buffer;
}

void seal_buffers(trial_t *trial)
{
    REQUIRE(mprotect(trial->in, buffer_bytes(trial), PROT_NONE) == 0);
    REQUIRE(mprotect(trial->out, buffer_bytes(trial), PROT_NONE) == 0);
}

void renew_buffers(trial_t *trial)
{
    trial->in = map_buffer(trial);
    trial->out = map_buffer(trial);
}

void fill_buffers(trial_t *trial, int blocks)
{
    for (int to = 0; to < blocks; to++) {
        for (int i = 0; i < trial->count; i++) {
            trial->in[to * trial->count + i] = value_of(trial, world_rank, to, i);
        }
    }
    memset(trial->out, -1, (size_t)blocks * (size_t)trial->count * sizeof(int));
}

void check_block(const trial_t *trial, const int *block, int from, int to)
{
    for (int i = 0; i < trial->count; i++) {
        if (block[i] != value_of(trial, from, to, i)) {
            fail("%s succeeded with wrong data from rank %d, at %d", trial->name, from, i);
        }
    }
}

void require_loss(const char *call, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    int class;
    MPI_Error_string(code, text, &length);
    MPI_Error_class(code, &class);
    if (class <= MPI_ERR_LASTCODE || strstr(text, "dgram lost rank ") == NULL) {
        fail("%s returned %d (%s), not the loss of a peer", call, code, text);
    }
}

double peer_timeout(void)
{
    const char *seconds = getenv("OMPI_MCA_btl_dgram_peer_timeout");
    REQUIRE(seconds != NULL);
    return strtod(seconds, NULL);
}

void raise_flag(const char *name)
{
    FILE *file = fopen(name, "w");
    REQUIRE(file != NULL && fclose(file) == 0);
}

void await_flag(const char *name)
{
    while (access(name, F_OK) != 0) {
        sleep_seconds(0.01);
    }
}
