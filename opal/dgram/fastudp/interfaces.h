/* SPDX-License-Identifier: BSD-3-Clause */

/* The host's IP addresses, with what the kernel knows of their interfaces. */
#ifndef FASTUDP_INTERFACES_H
#define FASTUDP_INTERFACES_H

#include "opal/dgram/fastudp/fi_ext_fastudp.h"

#include <net/if.h>
#include <stdbool.h>

typedef struct fastudp_interface {
    char name[IF_NAMESIZE];
    union fi_fastudp_address address;
    uint8_t prefix_bits;
    bool up;
    bool loopback;
    size_t packet_bytes; /* the largest UDP payload that fits the MTU */
    uint32_t megabits;   /* per second; 0 if unknown */
} fastudp_interface_t;

/* One entry for each address. */
typedef struct fastudp_interfaces {
    size_t count;
    fastudp_interface_t *entry;
} fastudp_interfaces_t;

/* Returns 0 or a negative errno. */
int fastudp_interfaces_list(fastudp_interfaces_t *interfaces);
void fastudp_interfaces_free(fastudp_interfaces_t *interfaces);

#endif
