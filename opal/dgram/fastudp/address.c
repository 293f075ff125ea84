/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fastudp/address.h"

#include <stdio.h>

bool fastudp_address_read(union fi_fastudp_address *address, const void *bytes, size_t length)
{
    sa_family_t family = AF_UNSPEC;
    if (bytes != NULL && length >= sizeof family) {
        memcpy(&family, bytes, sizeof family);
    }
    size_t needed = fastudp_address_bytes(family);
    if (needed == 0 || length < needed) {
        return false;
    }
    memset(address, 0, sizeof *address);
    memcpy(address, bytes, needed);
    return true;
}

void fastudp_address_ip(const union fi_fastudp_address *address, uint8_t ip[FASTUDP_IP_BYTES])
{
    memset(ip, 0, FASTUDP_IP_BYTES);
    if (address->any.sa_family == AF_INET) {
        memcpy(ip, &address->v4.sin_addr, sizeof address->v4.sin_addr);
    } else {
        memcpy(ip, &address->v6.sin6_addr, sizeof address->v6.sin6_addr);
    }
}

bool fastudp_address_same_ip(const union fi_fastudp_address *a, const union fi_fastudp_address *b)
{
    if (a->any.sa_family != b->any.sa_family) {
        return false;
    }
    if (a->any.sa_family == AF_INET) {
        return a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
    }
    return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

bool fastudp_address_link_local(const union fi_fastudp_address *address)
{
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

uint16_t fastudp_address_port(const union fi_fastudp_address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

void fastudp_address_set_port(union fi_fastudp_address *address, uint16_t port)
{
    if (address->any.sa_family == AF_INET) {
        address->v4.sin_port = htons(port);
    } else {
        address->v6.sin6_port = htons(port);
    }
}

fastudp_address_text_t fastudp_address_text(const union fi_fastudp_address *address)
{
    uint8_t ip[FASTUDP_IP_BYTES];
    fastudp_address_ip(address, ip);
    char host[INET6_ADDRSTRLEN] = "?";
    (void)inet_ntop(address->any.sa_family, ip, host, sizeof host);

    fastudp_address_text_t text;
    unsigned port = fastudp_address_port(address);
    if (port == 0) {
        (void)snprintf(text.chars, sizeof text.chars, "%s", host);
    } else {
        (void)snprintf(text.chars, sizeof text.chars,
                       address->any.sa_family == AF_INET ? "%s:%u" : "[%s]:%u", host, port);
    }
    return text;
}
