/* SPDX-License-Identifier: BSD-3-Clause */

/* What dgram-check learns. Hosts and links travel through PMIx as they are, so hold no pointers. */
#ifndef DGRAM_CHECK_CLUSTER_H
#define DGRAM_CHECK_CLUSTER_H

#include "opal/dgram/transport/diagnosis.h"

#include <netinet/in.h>

#define CHECK_NAME_BYTES 256
#define CHECK_TROUBLE_BYTES 512

typedef struct check_rail {
    char name[DGRAM_INTERFACE_NAME_BYTES];
    char address[INET6_ADDRSTRLEN]; /* empty for a device with no IP address */
    uint8_t header_bytes;           /* of IP and UDP: what an MTU counts beyond our packet */
    bool gro_off;
    bool checksum_off;
} check_rail_t;

typedef struct check_host {
    char name[CHECK_NAME_BYTES];
    char trouble[CHECK_TROUBLE_BYTES]; /* why dgram cannot run, or empty */
    uint64_t buffer_asked_bytes;
    uint64_t buffer_granted_bytes;
    bool kernel_lacks_offload;
    uint8_t rail_count;
    check_rail_t rail[DGRAM_RAILS_MAX];
} check_host_t;

typedef enum check_outcome {
    CHECK_SKIPPED, /* a host with itself, or with one where dgram cannot run */
    CHECK_NO_CANDIDATE,
    CHECK_BLOCKED,
    CHECK_WORKS,
} check_outcome_t;

/* From one host to another. The rails are those of the path chosen, or of the nearest miss. */
typedef struct check_link {
    uint8_t outcome;  /* a check_outcome_t */
    uint8_t obstacle; /* a dgram_obstacle_t, if it is blocked */
    uint8_t local_rail;
    uint8_t remote_rail;
    uint8_t paths;      /* in use */
    bool answered_late; /* only once the other host had sent first */
    uint16_t packet_bytes;
    uint16_t packet_ceiling_bytes; /* what both cards allow */
    float round_trip_us;
    float loss_percent;
    float megabytes_per_second;
} check_link_t;

typedef struct check_cluster {
    size_t host_count;
    check_host_t *hosts;
    check_link_t *links; /* host_count rows, one for each sender */
} check_cluster_t;

/* A link with its ends. */
typedef struct check_route {
    const check_link_t *link;
    const check_host_t *from;
    const check_host_t *to;
    const check_rail_t *local;
    const check_rail_t *remote;
} check_route_t;

static inline size_t check_link_count(const check_cluster_t *cluster)
{
    return cluster->host_count * cluster->host_count;
}

static inline check_route_t check_route(const check_cluster_t *cluster, size_t index)
{
    const check_link_t *link = &cluster->links[index];
    const check_host_t *from = &cluster->hosts[index / cluster->host_count];
    const check_host_t *to = &cluster->hosts[index % cluster->host_count];
    return (check_route_t){link, from, to, &from->rail[link->local_rail],
                           &to->rail[link->remote_rail]};
}

static inline unsigned check_route_mtu(const check_route_t *route)
{
    return (unsigned)route->link->packet_bytes + route->local->header_bytes;
}

/* For a link that is neither skipped nor working. */
static inline const char *check_link_obstacle(const check_link_t *link)
{
    return link->outcome == CHECK_BLOCKED ? dgram_obstacle_phrase((dgram_obstacle_t)link->obstacle)
                                          : DGRAM_NO_CANDIDATE_PHRASE;
}

#endif
