/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A node: one process's end of the protocol, with what its peers share. It is a state machine with
 * no clock, socket or thread. Its owner hands it packets (input.h) and the time (liveness.h), lets
 * it send (output.h), and empties its three lists. Nothing here is thread-safe.
 */
#ifndef DGRAM_NODE_H
#define DGRAM_NODE_H

#include "opal/dgram/protocol/contact.h"
#include "opal/dgram/protocol/counters.h"
#include "opal/dgram/protocol/inbound.h"
#include "opal/dgram/protocol/outbound.h"
#include "opal/dgram/protocol/punctuality.h"
#include "opal/dgram/protocol/senders.h"
#include "opal/dgram/protocol/timers.h"
#include "opal/dgram/util/list.h"
#include "opal/dgram/util/pool.h"

typedef struct dgram_peer dgram_peer_t;

/* A stream's two halves. */
typedef struct dgram_duplex {
    dgram_outbound_t outbound;
    dgram_inbound_t inbound;
} dgram_duplex_t;

static inline void dgram_duplex_init(dgram_duplex_t *duplex)
{
    dgram_outbound_init(&duplex->outbound);
    dgram_inbound_init(&duplex->inbound);
}

typedef struct dgram_lane {
    uint8_t rail;
    dgram_channel_kind_t channel;
} dgram_lane_t;

/* The node's way out. These mirror the fabric layer's functions of the same names. */
typedef struct dgram_link {
    uint8_t *(*reserve)(struct dgram_link *link, dgram_lane_t lane);
    void (*post)(struct dgram_link *link, dgram_lane_t lane, dgram_destination_t destination,
                 size_t length, size_t packet_bytes);
    dgram_destination_t (*resolve)(struct dgram_link *link, uint8_t rail,
                                   const dgram_address_t *address);
    /* Tells that a path came into use, went out of it, or changed size. May be NULL. */
    void (*paths_changed)(struct dgram_link *link, const dgram_peer_t *peer);
} dgram_link_t;

typedef struct dgram_node_config {
    uint64_t name;
    dgram_contact_t contact;
    dgram_channel_limits_t limits[DGRAM_RAILS_MAX]; /* of each data channel */
    dgram_time_t peer_timeout;                      /* DGRAM_NEVER for never */
    dgram_time_t connect_timeout;
} dgram_node_config_t;

typedef struct dgram_node {
    dgram_list_t inbox[DGRAM_STREAMS];    /* dgram_message_t, each to be released */
    dgram_list_t finished[DGRAM_STREAMS]; /* dgram_send_t */
    dgram_list_t lost;                    /* dgram_peer_t, by `lost_link` */
    dgram_counters_t counters;
    dgram_time_t prompted_at; /* when a prompt answer on a priority channel was last asked for */

    dgram_link_t *link;
    dgram_peer_t **peers; /* by handle; a peer lives as long as its node */
    uint32_t peer_count;
    void *peers_by_key;  /* a tsearch() tree */
    dgram_list_t urgent; /* peers that may owe an ACK or a probe */
    dgram_list_t ready;  /* peers that may have anything to send */
    dgram_timers_t timers;
    dgram_pool_t send_pool;
    dgram_pool_t receive_pool;
    dgram_duplex_t unused_stream; /* never written; it spares most peers a second stream */
    uint32_t await_round;
    bool closing;
    bool loss_seen; /* so that exact times of arrival are worth their cost */
    dgram_punctuality_t punctuality;
    dgram_senders_t senders;

    dgram_node_config_t config;
} dgram_node_t;

void dgram_node_init(dgram_node_t *node, const dgram_node_config_t *config, dgram_link_t *link);

/* What each sender may have: undelivered bytes in a stream, and unread ones in a rail's socket. */
uint64_t dgram_node_held_share(const dgram_node_t *node);
uint32_t dgram_node_socket_share(const dgram_node_t *node, uint8_t rail);

static inline dgram_counters_t dgram_node_counters(const dgram_node_t *node)
{
    dgram_counters_t counters = node->counters;
    counters.idle_bytes = node->send_pool.idle_bytes + node->receive_pool.idle_bytes;
    return counters;
}

static inline bool dgram_node_has_output(const dgram_node_t *node)
{
    return !dgram_list_empty(&node->urgent) || !dgram_list_empty(&node->ready);
}

#endif
