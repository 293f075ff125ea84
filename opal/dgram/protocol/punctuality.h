/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether a node reads its sockets steadily, judged by how long packets wait in them. */
#ifndef DGRAM_PUNCTUALITY_H
#define DGRAM_PUNCTUALITY_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>

/* A packet that is read within this time of its arrival has as good as not waited. */
#define DGRAM_PUNCTUAL (150 * DGRAM_US)

/* Being late for one collective is forgiven. Polling only between pieces of work is not. */
#define DGRAM_TARDINESS_FORGIVEN 2
#define DGRAM_TARDINESS_MAX 8

typedef struct dgram_punctuality {
    dgram_time_t judged_at;
    uint8_t tardiness; /* rises as packets are found to have waited, and falls as they are not */
} dgram_punctuality_t;

#define DGRAM_PUNCTUALITY_UNPROVEN ((dgram_punctuality_t){.tardiness = DGRAM_TARDINESS_MAX / 2})

/* Notes when a train that is read now arrived, or 0 if that is not known. */
static inline void dgram_punctuality_note(dgram_punctuality_t *punctuality, dgram_time_t arrived_at,
                                          dgram_time_t now)
{
    if (now - punctuality->judged_at < DGRAM_PUNCTUAL) {
        return;
    }
    bool tardy = arrived_at == 0 || now - arrived_at > DGRAM_PUNCTUAL;
    uint64_t tardiness = tardy ? dgram_min(punctuality->tardiness + 1U, DGRAM_TARDINESS_MAX)
                               : dgram_excess(punctuality->tardiness, 1);
    *punctuality = (dgram_punctuality_t){now, (uint8_t)tardiness};
}

static inline bool dgram_punctuality_is_steady(const dgram_punctuality_t *punctuality)
{
    return punctuality->tardiness <= DGRAM_TARDINESS_FORGIVEN;
}

#endif
