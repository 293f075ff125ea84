/* SPDX-License-Identifier: BSD-3-Clause */

/* A rail: one local address, with its libfabric domain, address vector, EQ and two channels. */
#ifndef DGRAM_RAIL_H
#define DGRAM_RAIL_H

#include "opal/dgram/fabric/channel.h"

typedef struct dgram_rail dgram_rail_t;

/* The most entries that a TX or RX queue may be asked to have. */
#define DGRAM_QUEUE_MAX 65536

#define DGRAM_SOCKET_BUFFER_DEFAULT_MIB 4

/*
 * Each member is the btl_dgram parameter of that name, which the caller has checked against its
 * range. 0 and NULL ask for the default.
 */
typedef struct dgram_fabric_config {
    const char *provider;
    const char *if_include;
    const char *if_exclude;
    const char *if_parameter_prefix; /* for messages: "btl_dgram", or "btl_tcp" if inherited */
    int port_min;
    int port_range;
    int local_ranks; /* no parameter: the ranks on this host, to say how many ports they need */
    int sd_num;
    int rd_num;
    int cq_num;
    int prio_sd_num;
    int prio_rd_num;
    size_t socket_buffer;
    /* To rank cards by their distance. It may be NULL, or return NULL. */
    struct hwloc_topology *(*load_topology)(void);
} dgram_fabric_config_t;

typedef struct dgram_rails {
    size_t count;
    dgram_rail_t *rail[DGRAM_RAILS_MAX]; /* best first: faster, then nearer; loopback last */
} dgram_rails_t;

typedef enum dgram_open_status {
    DGRAM_OPEN_OK,
    DGRAM_OPEN_BAD_SETTING, /* the user asked for something that cannot be had */
    DGRAM_OPEN_UNAVAILABLE, /* the host cannot run dgram */
} dgram_open_status_t;

/* Opens at least one rail. On failure all is released, and `why` is a message for the user. */
dgram_open_status_t dgram_rails_open(const dgram_fabric_config_t *config, dgram_rails_t *rails,
                                     dgram_text_t *why);
void dgram_rails_close(dgram_rails_t *rails);

const dgram_rail_traits_t *dgram_rail_traits(const dgram_rail_t *rail);
dgram_channel_t *dgram_rail_channel(dgram_rail_t *rail, dgram_channel_kind_t kind);

/*
 * Makes `address` a destination for both channels. Destinations count up from 0, and an address
 * that is added again keeps its number. Returns DGRAM_NO_DESTINATION for an address that the
 * provider cannot use: it may come from the wire.
 */
dgram_destination_t dgram_rail_resolve(dgram_rail_t *rail, const dgram_address_t *address);

/* Appends an address of this rail's family, such as 10.0.0.1:4000 or [fd00::1]:4000. */
void dgram_rail_describe_address(const dgram_rail_t *rail, const dgram_address_t *address,
                                 dgram_text_t *text);
void dgram_rail_describe_destination(const dgram_rail_t *rail, dgram_destination_t destination,
                                     dgram_text_t *text);

/* Reports the EQ's errors, as faults. It need not be called often. */
void dgram_rail_poll_events(dgram_rail_t *rail, dgram_channel_listener_t *listener);

#endif
