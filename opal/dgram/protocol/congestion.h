/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A path's congestion window, in bytes of payload.
 *
 * Delay tells the two kinds of loss apart. A loss behind a queue is an overflow, and cuts the
 * window as TCP's is cut. The queue's depth is remembered, and a small window yields as the
 * delay nears it, before anything is dropped. If yielding does not drain the queue, a flow that
 * ignores delay is filling it, and for a while the window behaves just as that flow's does.
 *
 * A loss with no queue costs the window only twice its size, against growth of a sixteenth per
 * round trip, so a link that drops up to 3% at random is kept full.
 *
 * In a long queue the window also keeps under the ceiling that soundings set. One that is new, or
 * has held back, may be far below its neighbours', so it catches up by a quarter each round trip
 * for a few cuts.
 *
 * A long path's window may be far more than its queue holds, so it is spread over the round trip.
 */
#ifndef DGRAM_CONGESTION_H
#define DGRAM_CONGESTION_H

#include "opal/dgram/protocol/flight.h"
#include "opal/dgram/protocol/sounding.h"

#include <stdbool.h>

typedef struct dgram_congestion {
    dgram_time_t cut_at;   /* what was sent before it causes no further cut */
    dgram_time_t paced_at; /* when the next train may leave */
    uint32_t window;
    uint32_t overflow_delay; /* the queueing at the last overflow; 0 if there was none */
    uint32_t window_before_yields;
    uint8_t yields;      /* in this spell of high delay */
    uint8_t competing;   /* overflows until it tries yielding again */
    uint8_t catching_up; /* cuts for loss until it stops */
    bool slow_start : 1;
    bool yielding : 1;
    bool cut_for_loss : 1; /* the latest loss made the latest cut, which can be undone */
    bool cut_in_slow_start : 1;
    dgram_sounding_t sounding;
} dgram_congestion_t;

void dgram_congestion_init(dgram_congestion_t *congestion);

/* `in_flight` is from before the acknowledgement. */
void dgram_congestion_acked(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, uint32_t bytes,
                            uint32_t in_flight, uint32_t packet_bytes, dgram_time_t now);
void dgram_congestion_lost(dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                           const dgram_run_t *run, dgram_time_t now);

/* Call when a packet that was taken for lost turns up. */
void dgram_congestion_undo_loss(dgram_congestion_t *congestion);

/* The most that pacing lets a train carry now. */
uint64_t dgram_congestion_burst(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                                uint32_t packet_bytes, dgram_time_t now);
void dgram_congestion_sent(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, size_t bytes,
                           dgram_time_t now);

/* The pause between packets that a window of less than one packet stands for; otherwise 0. */
dgram_time_t dgram_congestion_pause(const dgram_congestion_t *congestion, const dgram_rtt_t *rtt,
                                    uint32_t packet_bytes);

/* Call when all that there was to send has been acknowledged. */
void dgram_congestion_rest(dgram_congestion_t *congestion, dgram_time_t now);

#endif
