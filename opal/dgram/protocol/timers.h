/* SPDX-License-Identifier: BSD-3-Clause */

/* A heap of deadlines, so that finding the next does not depend on how many there are. */
#ifndef DGRAM_TIMERS_H
#define DGRAM_TIMERS_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct dgram_timer {
    dgram_time_t deadline; /* DGRAM_NEVER while it is not set */
    size_t slot;
} dgram_timer_t;

/* Start it as {0}. */
typedef struct dgram_timers {
    dgram_timer_t **heap;
    size_t count;
} dgram_timers_t;

/* Makes room for `capacity` timers, so that setting one cannot fail. */
bool dgram_timers_reserve(dgram_timers_t *timers, size_t capacity);
void dgram_timers_free(dgram_timers_t *timers);

/*
 * Makes the timer fire no later than `deadline`. It is never put off: its owner looks again when it
 * fires, which is far cheaper than moving it at every packet.
 */
void dgram_timers_hasten(dgram_timers_t *timers, dgram_timer_t *timer, dgram_time_t deadline);

/* Unsets and returns the earliest timer. There must be one. */
dgram_timer_t *dgram_timers_pop(dgram_timers_t *timers);

static inline dgram_time_t dgram_timers_next(const dgram_timers_t *timers)
{
    return timers->count > 0 ? timers->heap[0]->deadline : DGRAM_NEVER;
}

#endif
