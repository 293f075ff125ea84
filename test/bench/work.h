/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of work that mpibench times. Every rank repeats a step; rank 0's times count. */
#ifndef DGRAM_BENCH_WORK_H
#define DGRAM_BENCH_WORK_H

#include "test/mpi/support.h"

typedef struct trial {
    int bytes;
    uint8_t *out; /* each has room for twice `bytes` per rank */
    uint8_t *in;
    long steps_done;
    double sample; /* a step that sets this is judged by it, and not by how long it took */
} trial_t;

typedef struct work {
    const char *name;
    /* Returns how many messages, one after another or in a stream, the step's time is shared by. */
    int (*step)(trial_t *trial);
    void (*open)(trial_t *trial); /* optional */
    void (*close)(void);          /* optional; may print fields to end the result line */
} work_t;

/* Each list ends with a NULL name. */
extern const work_t mpi_works[];
extern const work_t socket_works[];
extern const work_t window_works[];

/* How many messages a stream sends before it waits for a reply. */
int stream_window(const trial_t *trial);
int stream_step(trial_t *trial);

#endif
