/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/window.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Mapped, so that touching it after its window is closed is a crash. */
static uint8_t *map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memory;
}

window_t window_open(int flavour, MPI_Comm comm, size_t bytes)
{
    window_t window = {.comm = comm, .flavour = flavour, .bytes = bytes};
    MPI_Aint size = (MPI_Aint)bytes;
    MPI_Aint start = 0;
    MPI_Comm_rank(comm, &window.rank);
    MPI_Comm_size(comm, &window.size);
    if (flavour == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &window.memory, &window.win);
        memset(window.memory, 0, bytes);
    } else if (flavour == MPI_WIN_FLAVOR_SHARED) {
        MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, comm, &window.memory, &window.win);
        memset(window.memory, 0, bytes);
    } else if (flavour == MPI_WIN_FLAVOR_CREATE) {
        window.memory = map(bytes);
        MPI_Win_create(window.memory, size, 1, MPI_INFO_NULL, comm, &window.win);
    } else {
        window.memory = map(bytes);
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window.win);
        MPI_Win_attach(window.win, window.memory, size);
        MPI_Get_address(window.memory, &start);
    }
    window.starts = allocate(sizeof start * (size_t)window.size);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, comm);
    return window;
}

void window_close(window_t *window)
{
    if (window->flavour == MPI_WIN_FLAVOR_DYNAMIC) {
        MPI_Barrier(window->comm);
        MPI_Win_detach(window->win, window->memory);
    }
    MPI_Win_free(&window->win);
    if (window->flavour == MPI_WIN_FLAVOR_CREATE || window->flavour == MPI_WIN_FLAVOR_DYNAMIC) {
        munmap(window->memory, window->bytes);
    }
    free(window->starts);
}

void for_each_flavour(size_t bytes, void (*test)(window_t *window))
{
    const int flavours[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC};
    for (size_t i = 0; i < COUNT_OF(flavours); i++) {
        window_t window = window_open(flavours[i], MPI_COMM_WORLD, bytes);
        test(&window);
        window_close(&window);
    }
}
