/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How much of a long queue a path may take. Start it as {0}.
 *
 * Loss shares out a deep buffer slowly, and not at all with a flow that never fills it, such as
 * BBR. So while its queue is long a path *sounds* it now and then: it lets its packets drain, and
 * times a lone one. That round trip is the work of the links and of other flows, and the rest was
 * ours. The ceiling is the flight at which the two would be equal.
 */
#ifndef DGRAM_SOUNDING_H
#define DGRAM_SOUNDING_H

#include "opal/dgram/protocol/rtt.h"

typedef enum __attribute__((packed)) dgram_sounding_phase {
    DGRAM_SOUNDING_NONE,
    DGRAM_SOUNDING_DRAIN,
    DGRAM_SOUNDING_LONE_PACKET,
} dgram_sounding_phase_t;

typedef struct dgram_sounding {
    uint32_t ceiling;    /* 0 until the first sounding */
    uint32_t round_trip; /* behind `loaded_bytes`; between soundings, as expected at the ceiling */
    union {
        uint32_t loaded_bytes; /* the flight when this sounding began */
        uint32_t bytes_left;   /* to send before the next */
    };
    dgram_sounding_phase_t phase;
} dgram_sounding_t;

/*
 * Call for each train that asks for a prompt ACK, since only then does a flight drain without a
 * wait. `bytes` were sent since the last call.
 */
void dgram_sounding_prompted(dgram_sounding_t *sounding, const dgram_rtt_t *rtt, uint32_t bytes,
                             uint32_t in_flight);

/*
 * Call when an ACK leaves nothing in flight while data waits. `timed` is whether it gave a round
 * trip, and `depth` is the queueing at which the queue overflows, or 0 if that is not known.
 */
void dgram_sounding_drained(dgram_sounding_t *sounding, const dgram_rtt_t *rtt, bool timed,
                            dgram_time_t depth);

/* Call when there is nothing left to send, which a sounding needs. */
static inline void dgram_sounding_rest(dgram_sounding_t *sounding)
{
    sounding->phase = DGRAM_SOUNDING_NONE;
}

/* The most that the window may be now. */
uint32_t dgram_sounding_ceiling(const dgram_sounding_t *sounding, const dgram_rtt_t *rtt);

/* While it is, only one packet at a time may leave. */
static inline bool dgram_sounding_is_under_way(const dgram_sounding_t *sounding)
{
    return sounding->phase != DGRAM_SOUNDING_NONE;
}

#endif
