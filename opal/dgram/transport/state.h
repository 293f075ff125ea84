/* SPDX-License-Identifier: BSD-3-Clause */

/* The transport's state, private to this folder. Unless marked, it is under the lock. */
#ifndef DGRAM_STATE_H
#define DGRAM_STATE_H

#include "opal/dgram/rma/rma.h"
#include "opal/dgram/transport/crowding.h"
#include "opal/dgram/transport/transport.h"
#include "opal/dgram/util/clock.h"

#include <pthread.h>
#include <stdatomic.h>

#define DGRAM_PORTS_MAX (DGRAM_RAILS_MAX * DGRAM_CHANNEL_KINDS)

/* A channel, as the transport polls it. */
typedef struct dgram_port {
    dgram_channel_listener_t listener;
    dgram_transport_t *transport;
    dgram_channel_t *channel;
    dgram_lane_t lane;
    dgram_time_t polled_at;
    struct event *readable; /* the background thread's; NULL if there is no descriptor */
} dgram_port_t;

/* The last error that a rail's provider gave. */
typedef struct dgram_trouble {
    dgram_time_t logged_at;
    int error;
    char *line;
} dgram_trouble_t;

typedef struct dgram_background {
    pthread_t thread;
    bool running;
    bool watching; /* the channels' descriptors; the thread's own */
    atomic_bool stopping;
    dgram_crowding_t crowding;
    int timer_fd;
    _Atomic dgram_time_t set_at;
    _Atomic dgram_time_t wakes_at;
    struct event_base *base;
    struct event *timer;
    struct event *report;
} dgram_background_t;

struct dgram_transport {
    pthread_mutex_t lock;
    atomic_bool engaged; /* there has been traffic; until then progress costs no system call */
    bool delivering;
    const dgram_peer_t *_Atomic holding; /* the last peer whose burst waits for progress, or NULL */
    dgram_time_t now;
    dgram_time_t progressed_at;
    dgram_time_t wall_clock_lead; /* over our clock; 0 until timestamps are in use */
    _Atomic dgram_time_t tick_at;

    /* Sets of ports, by index: rail * DGRAM_CHANNEL_KINDS + channel. */
    uint32_t hot;  /* in recent use, so polled at every pass */
    uint32_t used; /* since `hot` was last renewed */
    uint32_t unflushed;
    uint32_t busy;
    unsigned port_count;
    unsigned next_cold;
    dgram_time_t used_at;
    dgram_time_t read_at;
    dgram_time_t cold_at;
    dgram_time_t renew_at;

    dgram_link_t link;
    dgram_background_t background;
    dgram_node_t node;
    dgram_rma_t rma;
    dgram_port_t port[DGRAM_PORTS_MAX];
    dgram_trouble_t trouble[DGRAM_RAILS_MAX];
    dgram_rails_t rails;
    dgram_transport_config_t config;
};

/* Reading the clock under the lock keeps the protocol's time from ever going back. */
static inline dgram_time_t dgram_update_time(dgram_transport_t *transport)
{
    transport->now = dgram_read_clock(CLOCK_MONOTONIC);
    return transport->now;
}

#endif
