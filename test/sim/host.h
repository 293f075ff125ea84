/* SPDX-License-Identifier: BSD-3-Clause */

/* A host: one real protocol node, with the provider beneath it and the loop that polls it. */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include "opal/dgram/protocol/peer.h"
#include "test/sim/network.h"

#define SIM_CARDS_MAX 4
#define SIM_CREDITS_MAX 16

typedef struct sim_host_config {
    uint8_t card_count;
    sim_card_t card[SIM_CARDS_MAX];
    bool trains;                          /* as fastudp; otherwise a packet at a time */
    bool hides_source;                    /* the provider cannot tell where a packet came from */
    bool translated;                      /* others cannot reach the addresses that it publishes */
    uint8_t credits[DGRAM_CHANNEL_KINDS]; /* at most SIM_CREDITS_MAX */
    dgram_time_t completion_delay;        /* from a train's leaving to its credit's return */
    size_t socket_bytes;
    dgram_time_t poll_delay; /* the most that it takes to notice anything */
    dgram_time_t peer_timeout;
    dgram_time_t connect_timeout;
} sim_host_config_t;

typedef struct sim_channel {
    uint8_t *buffer;
    bool reserved;
    uint8_t next_credit;
    dgram_time_t credit_returns_at[SIM_CREDITS_MAX];
    dgram_list_t socket; /* sim_packet_t */
    size_t socket_used_bytes;
} sim_channel_t;

struct sim_host {
    dgram_node_t node;
    dgram_link_t link;
    unsigned index; /* also its name in the protocol */
    sim_host_config_t config;
    sim_channel_t channel[SIM_CARDS_MAX][DGRAM_CHANNEL_KINDS];
    sim_event_t poll;
    dgram_time_t credit_at; /* when the first credit that it lacked returns */
    dgram_time_t tick_at;
    uint64_t polls;
    uint64_t deeds;       /* trains read or posted, and messages taken */
    unsigned idle_polls;  /* in a row */
    dgram_time_t lost_at; /* when it last lost a peer */
    bool exited;

    /* For scenarios, which call sim_host_wake() after a change. */
    dgram_time_t suspended_until;
    dgram_time_t computes_until; /* it takes no messages until then */
    dgram_time_t consume_time;   /* for each message */
    dgram_peer_t *awaits;
    bool may_lose_peers;
    bool closing;
};

/* A card at 10.SEGMENT.x.x/16, or the like in IPv6, on an ordinary 10 Gbit/s network. */
sim_card_t sim_card(dgram_family_t family, unsigned segment);

/* One such card, and the product's defaults. */
sim_host_config_t sim_host_defaults(void);

/* A card whose address ends in two zeros has them replaced by the host's number. */
sim_host_t *sim_host_add(const sim_host_config_t *config);
void sim_hosts_add(unsigned count, const sim_host_config_t *config);
sim_host_t *sim_host(unsigned index);
unsigned sim_host_count(void);

/* The host that is in the middle of a poll, or NULL. */
sim_host_t *sim_polling_host(void);

/* What `host` calls `other`, introduced if need be. */
dgram_peer_t *sim_peer(sim_host_t *host, const sim_host_t *other);

void sim_host_wake(sim_host_t *host, dgram_time_t time);

/* Ends the process at once. */
void sim_host_exit(sim_host_t *host);

/* Frees the hosts, once all have exited and no event is left. */
void sim_hosts_free(void);

/* For the network. A packet that is received belongs to the host. */
bool sim_host_receive(sim_packet_t *packet);
void sim_host_fault(sim_endpoint_t endpoint, dgram_destination_t destination, int error);

#endif
