/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Hosts' cards, joined by switches. A packet waits for its card, then in the bounded queue of the
 * switch's port towards its receiver, then in that receiver's bounded socket.
 */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "opal/dgram/protocol/node.h"
#include "test/sim/world.h"

typedef struct sim_host sim_host_t;

typedef struct sim_card {
    dgram_rail_traits_t traits;
    unsigned segment;      /* cards reach each other only on the same one */
    uint32_t megabits;     /* the true rate, whatever the traits say */
    uint16_t packet_bytes; /* the MTU, less the IP and UDP headers */
    size_t buffer_bytes;   /* of the switch's port */
    dgram_time_t sending_until;
    dgram_time_t port_busy_until;
    uint64_t bytes_received;
} sim_card_t;

typedef struct sim_endpoint {
    sim_host_t *host;
    dgram_lane_t lane;
} sim_endpoint_t;

typedef struct sim_packet {
    sim_event_t event;
    dgram_list_t link; /* in its socket */
    sim_endpoint_t from;
    sim_endpoint_t to;
    dgram_destination_t destination;
    dgram_time_t arrived_at;
    size_t length;
    uint8_t bytes[];
} sim_packet_t;

/* Scenarios change these whenever they like. */
typedef struct sim_network {
    dgram_time_t delay;  /* one way */
    dgram_time_t jitter; /* the most that a reordered packet is held back */
    unsigned loss_percent;
    unsigned duplicate_percent;
    unsigned reorder_percent;
    bool (*cut)(const sim_packet_t *packet); /* whether to drop it; may be NULL */
    bool refuses; /* a packet for a host that has exited is answered, as by ICMP */
    bool traced;

    uint64_t packets;
    uint64_t port_drops;
    uint64_t socket_drops;
} sim_network_t;

extern sim_network_t sim_network;

/* A host behind a translation is reached only at the `observed` address, which others see. */
dgram_address_t sim_address_of(sim_endpoint_t endpoint, bool observed);
dgram_destination_t sim_destination_of(const dgram_address_t *address);

/* Takes room in the port towards `card`. False if there is none. */
bool sim_port_enqueue(sim_card_t *card, size_t length);

/* Returns when the packet will have left its card. */
dgram_time_t sim_network_send(sim_endpoint_t from, dgram_destination_t destination,
                              const uint8_t *bytes, size_t length);

#endif
