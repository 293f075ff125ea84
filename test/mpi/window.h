/* SPDX-License-Identifier: BSD-3-Clause */

/* Windows of every flavour behind one face, for the tests of one-sided operations. */
#ifndef DGRAM_TEST_MPI_WINDOW_H
#define DGRAM_TEST_MPI_WINDOW_H

#include "test/mpi/support.h"

typedef struct window {
    MPI_Win win;
    MPI_Comm comm;
    int flavour;
    int rank;
    int size;
    uint8_t *memory;
    size_t bytes;
    MPI_Aint *starts; /* the displacement of each rank's memory */
} window_t;

/* Zeroed, with a displacement unit of one byte. Both calls are collective, and synchronise. */
window_t window_open(int flavour, MPI_Comm comm, size_t bytes);
void window_close(window_t *window);

static inline MPI_Aint window_at(const window_t *window, int rank, size_t offset)
{
    return window->starts[rank] + (MPI_Aint)offset;
}

/* Runs `test` on a world-wide window of each flavour that can span hosts. */
void for_each_flavour(size_t bytes, void (*test)(window_t *window));

#endif
