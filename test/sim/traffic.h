/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The application: flows of messages whose sizes and bytes follow from their numbers, so that a
 * receiver checks each one against the only message that may come next.
 */
#ifndef SIM_TRAFFIC_H
#define SIM_TRAFFIC_H

#include "test/sim/host.h"

typedef struct sim_flow_config {
    unsigned from;
    unsigned to;
    dgram_stream_t stream;
    uint32_t messages;
    uint32_t bytes;     /* of a message */
    uint32_t bytes_max; /* if it is set, sizes are spread from `bytes` up to it */
    uint32_t window;    /* the most unfinished sends; 0 for no limit */
    dgram_time_t pause; /* the most between two messages */
} sim_flow_config_t;

typedef struct sim_flow {
    sim_flow_config_t config; /* first, so that it can stand for the flow in a search */
    sim_event_t event;
    dgram_peer_t *peer;
    struct sim_flow *answer; /* gains a message for each that this flow delivers */
    uint64_t salt;
    uint32_t sent;
    uint32_t finished;
    uint32_t dropped;
    uint32_t delivered;
    dgram_time_t delivered_at;
    dgram_time_t longest_gap; /* between two deliveries */
} sim_flow_t;

/* Starts a flow, or adds `config->messages` of the same sizes to one that exists. */
sim_flow_t *sim_flow(const sim_flow_config_t *config);

/* Whether every message has been delivered and every send has finished. */
bool sim_traffic_done(void);

/* For hosts: these empty the node's inboxes and its lists of finished sends. */
void sim_traffic_consume(sim_host_t *host);
void sim_traffic_finish(sim_host_t *host);

void sim_traffic_free(void);

#endif
