/* SPDX-License-Identifier: BSD-3-Clause */

/* Windows are in packets, and follow RFC 5681 and RFC 9438. Nothing is resent: all data is alike.
 */
#include "test/sim/neighbour.h"

#include "test/sim/host.h"

#include <math.h>
#include <stdlib.h>

#define PACKET_BYTES 1472
#define INITIAL_WINDOW 10
#define MODEST_WINDOW 90
#define RENO_CUT 0.5
#define CUBIC_CUT 0.7
#define CUBIC_SCALE 0.4

/* Without it, the timing of ACKs would decide which flow's packets always meet a full queue. */
#define SENDING_JITTER (100 * DGRAM_US)

typedef struct segment {
    sim_event_t event;
    dgram_time_t sent_at;
    bool lost;
} segment_t;

typedef struct neighbour {
    sim_neighbour_kind_t kind;
    bool running;
    unsigned in_flight;
    double window;
    double window_before_cut;
    dgram_time_t cut_at; /* 0 in slow start */
    uint64_t bytes_delivered;
} neighbour_t;

static neighbour_t neighbour;

static double cubic_growth(void)
{
    double plateau_after = cbrt(neighbour.window_before_cut * (1 - CUBIC_CUT) / CUBIC_SCALE);
    double seconds = (double)(sim_now() - neighbour.cut_at) / DGRAM_SECOND - plateau_after;
    double target = neighbour.window_before_cut + CUBIC_SCALE * pow(seconds, 3);
    double as_reno = 3 * (1 - CUBIC_CUT) / (1 + CUBIC_CUT);
    return fmax(fmin(target - neighbour.window, neighbour.window / 2), as_reno);
}

static void grow(void)
{
    double per_round_trip = neighbour.cut_at == 0         ? neighbour.window
                            : neighbour.kind == SIM_CUBIC ? cubic_growth()
                                                          : 1;
    neighbour.window += per_round_trip / neighbour.window;
    if (neighbour.kind == SIM_MODEST) {
        neighbour.window = fmin(neighbour.window, MODEST_WINDOW);
    }
}

static void cut(void)
{
    neighbour.window_before_cut = neighbour.window;
    neighbour.window =
        fmax(neighbour.window * (neighbour.kind == SIM_CUBIC ? CUBIC_CUT : RENO_CUT), 2);
    neighbour.cut_at = sim_now();
}

static void fill_window(void);

static void fate_is_known(sim_event_t *event)
{
    segment_t *segment = DGRAM_CONTAINER(event, segment_t, event);
    neighbour.in_flight--;
    if (!segment->lost) {
        neighbour.bytes_delivered += PACKET_BYTES;
    }
    if (segment->sent_at >= neighbour.cut_at) {
        segment->lost ? cut() : grow();
    }
    free(segment);
    fill_window();
}

static void reaches_port(sim_event_t *event)
{
    sim_card_t *card = &sim_host(0)->config.card[0];
    DGRAM_CONTAINER(event, segment_t, event)->lost = !sim_port_enqueue(card, PACKET_BYTES);
    *event = SIM_EVENT(fate_is_known);
    sim_schedule(event, card->port_busy_until + 2 * sim_network.delay);
}

static void fill_window(void)
{
    for (; neighbour.running && neighbour.in_flight < neighbour.window; neighbour.in_flight++) {
        segment_t *segment = sim_allocate(sizeof *segment);
        *segment = (segment_t){.event = SIM_EVENT(reaches_port), .sent_at = sim_now()};
        sim_schedule(&segment->event, sim_now() + sim_between(0, SENDING_JITTER));
    }
}

void sim_neighbour_start(sim_neighbour_kind_t kind)
{
    neighbour = (neighbour_t){.kind = kind, .running = true, .window = INITIAL_WINDOW};
    fill_window();
}

void sim_neighbour_stop(void)
{
    neighbour.running = false;
}

uint64_t sim_neighbour_bytes_delivered(void)
{
    return neighbour.bytes_delivered;
}
