/* SPDX-License-Identifier: BSD-3-Clause */

/* Socket addresses of either IP family. */
#ifndef FASTUDP_ADDRESS_H
#define FASTUDP_ADDRESS_H

#include "opal/dgram/fastudp/fi_ext_fastudp.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#define FASTUDP_IP_BYTES 16

typedef struct fastudp_address_text {
    char chars[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} fastudp_address_text_t;

/* 0 for a family other than IPv4 and IPv6. */
static inline socklen_t fastudp_address_bytes(sa_family_t family)
{
    if (family == AF_INET) {
        return sizeof(struct sockaddr_in);
    }
    return family == AF_INET6 ? sizeof(struct sockaddr_in6) : 0;
}

/* Copies `bytes`, which need no alignment, if they hold a whole IPv4 or IPv6 socket address. */
bool fastudp_address_read(union fi_fastudp_address *address, const void *bytes, size_t length);

/* IPv4 fills the first four bytes, and the rest are zero. */
void fastudp_address_ip(const union fi_fastudp_address *address, uint8_t ip[FASTUDP_IP_BYTES]);
bool fastudp_address_same_ip(const union fi_fastudp_address *a, const union fi_fastudp_address *b);
bool fastudp_address_link_local(const union fi_fastudp_address *address);

uint16_t fastudp_address_port(const union fi_fastudp_address *address);
void fastudp_address_set_port(union fi_fastudp_address *address, uint16_t port);

/* Such as 10.0.0.1:4000 or [fd00::1]:4000, or the bare IP address if the port is 0. */
fastudp_address_text_t fastudp_address_text(const union fi_fastudp_address *address);

#endif
