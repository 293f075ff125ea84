/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Tells whether the process is short of a core, as when ranks outnumber them. Its long absences are
 * then spent waiting for its turn, and a thread that stood in for it would only lengthen the queue.
 */
#ifndef DGRAM_CROWDING_H
#define DGRAM_CROWDING_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>

/* Start it as {0}. */
typedef struct dgram_crowding {
    bool crowded;
    dgram_time_t sampled_at;
    dgram_time_t cpu_time;
    long sleeps;
    long preemptions;
} dgram_crowding_t;

/* Cheap enough to call every millisecond. */
void dgram_crowding_update(dgram_crowding_t *crowding, dgram_time_t now);

#endif
