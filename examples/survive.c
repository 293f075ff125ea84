/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A solver that outlives a network failure: it catches the error, saves its state and exits.
 *
 *   mpicc -o survive survive.c
 *   mpirun --mca btl_dgram_peer_timeout 5 ./survive     and then pull a cable
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS 10000000
#define STEPS_PER_REPORT 1000

typedef struct state {
    int step;
    double value;
} state_t;

/* A failed call leaves its output undefined, so the state changes only after a success. */
static int advance(state_t *state, int ranks)
{
    double sum;
    int error = MPI_Allreduce(&state->value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (error == MPI_SUCCESS) {
        state->value += (sum / ranks - state->value) / STEPS;
        state->step++;
    }
    return error;
}

/* Ranks can differ by a step: a collective may succeed on some and fail on others. */
static int save(const state_t *state, int rank, int error)
{
    char path[32];
    snprintf(path, sizeof(path), "state.%d", rank);
    FILE *file = fopen(path, "w");
    if (file == NULL || fprintf(file, "%d %a\n", state->step, state->value) < 0 ||
        fclose(file) != 0) {
        perror(path);
        return EXIT_FAILURE;
    }
    char why[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(error, why, &length);
    printf("rank %d: %s; saved step %d in %s\n", rank, why, state->step, path);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    state_t state = {.step = 0, .value = rank};
    int error = MPI_SUCCESS;
    while (state.step < STEPS && (error = advance(&state, ranks)) == MPI_SUCCESS) {
        if (rank == 0 && state.step % STEPS_PER_REPORT == 0) {
            printf("step %d\n", state.step);
            fflush(stdout);
        }
    }
    int status = error == MPI_SUCCESS ? EXIT_SUCCESS : save(&state, rank, error);
    MPI_Finalize();
    return status;
}
