/* SPDX-License-Identifier: BSD-3-Clause */

/* An endpoint's socket, and the options that tune it. */
#include "opal/dgram/fastudp/objects.h"

#include <errno.h>
#include <limits.h>
#include <netinet/udp.h>
#include <unistd.h>

static int set(const fastudp_endpoint_t *endpoint, int level, int name, int value)
{
    return setsockopt(endpoint->socket, level, name, &value, sizeof value) == 0 ? 0 : -errno;
}

static bool is_ipv4(const fastudp_endpoint_t *endpoint)
{
    return endpoint->address_bytes == sizeof(struct sockaddr_in);
}

/* Packets leave whole or not at all, whatever the kernel believes of the path's MTU. */
static int forbid_fragments(const fastudp_endpoint_t *endpoint)
{
    if (is_ipv4(endpoint)) {
        return set(endpoint, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    }
    int status = set(endpoint, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    return status != 0 ? status : set(endpoint, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
}

int fastudp_socket_open(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address)
{
    endpoint->address_bytes = fastudp_address_bytes(address->any.sa_family);
    endpoint->socket = socket(address->any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (endpoint->socket < 0) {
        return -errno;
    }
    int status = forbid_fragments(endpoint);
    if (status == 0 && bind(endpoint->socket, &address->any, endpoint->address_bytes) != 0) {
        status = -errno;
    }
    if (status != 0) {
        close(endpoint->socket);
        return status;
    }
    /* A kernel without this option would ignore the request on a send, and not split the train. */
    endpoint->offload = set(endpoint, IPPROTO_UDP, UDP_SEGMENT, 0) == 0;
    return 0;
}

static int set_trains(fastudp_endpoint_t *endpoint, bool on)
{
    endpoint->trains = on;
    int status = set(endpoint, IPPROTO_UDP, UDP_GRO, on);
    /* Without the option, every train that arrives is one packet long. */
    return status == -ENOPROTOOPT ? 0 : status;
}

static int set_icmp(const fastudp_endpoint_t *endpoint, bool on)
{
    return is_ipv4(endpoint) ? set(endpoint, IPPROTO_IP, IP_RECVERR, on)
                             : set(endpoint, IPPROTO_IPV6, IPV6_RECVERR, on);
}

static int set_buffers(const fastudp_endpoint_t *endpoint, size_t bytes)
{
    int value = bytes < INT_MAX ? (int)bytes : INT_MAX;
    int status = set(endpoint, SOL_SOCKET, SO_RCVBUF, value);
    return status != 0 ? status : set(endpoint, SOL_SOCKET, SO_SNDBUF, value);
}

int fastudp_setopt(fid_t fid, int level, int name, const void *value, size_t length)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    if (level != FI_OPT_ENDPOINT) {
        return -FI_ENOPROTOOPT;
    }
    switch (name) {
    case FI_OPT_FASTUDP_TRAINS:
        return length == sizeof(bool) ? set_trains(endpoint, *(const bool *)value) : -FI_EINVAL;
    case FI_OPT_FASTUDP_ICMP:
        return length == sizeof(bool) ? set_icmp(endpoint, *(const bool *)value) : -FI_EINVAL;
    case FI_OPT_FASTUDP_SOCKET_BUFFER:
        return length == sizeof(size_t) ? set_buffers(endpoint, *(const size_t *)value)
                                        : -FI_EINVAL;
    default:
        return -FI_ENOPROTOOPT;
    }
}

int fastudp_getopt(fid_t fid, int level, int name, void *value, size_t *length)
{
    if (level != FI_OPT_ENDPOINT || name != FI_OPT_FASTUDP_SOCKET_BUFFER) {
        return -FI_ENOPROTOOPT;
    }
    if (*length < sizeof(size_t)) {
        return -FI_ETOOSMALL;
    }
    int bytes = 0;
    socklen_t size = sizeof bytes;
    if (getsockopt(fastudp_endpoint_of(fid)->socket, SOL_SOCKET, SO_RCVBUF, &bytes, &size) != 0) {
        return -errno;
    }
    *(size_t *)value = (size_t)bytes;
    *length = sizeof(size_t);
    return 0;
}
