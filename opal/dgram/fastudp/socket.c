/* SPDX-License-Identifier: BSD-3-Clause */

/* An endpoint's socket, and the options that tune it. */
#include "opal/dgram/fastudp/objects.h"

#include <errno.h>
#include <limits.h>
#include <netinet/udp.h>
#include <unistd.h>

static int set(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0 ? 0 : -errno;
}

static bool is_ipv4(const fastudp_endpoint_t *endpoint)
{
    return endpoint->address_bytes == sizeof(struct sockaddr_in);
}

/* Packets leave whole or not at all, whatever the kernel believes of the path's MTU. */
static int forbid_fragments(const fastudp_endpoint_t *endpoint, int socket)
{
    if (is_ipv4(endpoint)) {
        return set(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    }
    int status = set(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    return status != 0 ? status : set(socket, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
}

/* Returns a socket bound to the endpoint's address, or a negative errno. */
static int open_bound(const fastudp_endpoint_t *endpoint, bool shared)
{
    int fd = socket(endpoint->address.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    int status = shared ? set(fd, SOL_SOCKET, SO_REUSEADDR, 1) : 0;
    status = status != 0 ? status : forbid_fragments(endpoint, fd);
    if (status == 0 && bind(fd, &endpoint->address.any, endpoint->address_bytes) != 0) {
        status = -errno;
    }
    if (status != 0) {
        close(fd);
        return status;
    }
    return fd;
}

int fastudp_socket_open(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address)
{
    endpoint->address = *address;
    endpoint->address_bytes = fastudp_address_bytes(address->any.sa_family);
    endpoint->shortcut = (fastudp_shortcut_t){.socket = -1, .older = -1};
    endpoint->socket = open_bound(endpoint, false);
    if (endpoint->socket < 0) {
        return endpoint->socket;
    }
    socklen_t length = endpoint->address_bytes;
    (void)getsockname(endpoint->socket, &endpoint->address.any, &length);
    /* A kernel without this option would ignore the request on a send, and not split the train. */
    endpoint->offload = set(endpoint->socket, IPPROTO_UDP, UDP_SEGMENT, 0) == 0;
    return 0;
}

static int set_trains(fastudp_endpoint_t *endpoint, bool on)
{
    endpoint->trains = on;
    int status = set(endpoint->socket, IPPROTO_UDP, UDP_GRO, on);
    /* Without the option, every train that arrives is one packet long. */
    return status == -ENOPROTOOPT ? 0 : status;
}

static int set_icmp(const fastudp_endpoint_t *endpoint, bool on)
{
    return is_ipv4(endpoint) ? set(endpoint->socket, IPPROTO_IP, IP_RECVERR, on)
                             : set(endpoint->socket, IPPROTO_IPV6, IPV6_RECVERR, on);
}

static int set_timestamps(fastudp_endpoint_t *endpoint, bool on)
{
    endpoint->timestamps = on;
    if (endpoint->shortcut.socket >= 0) {
        (void)set(endpoint->shortcut.socket, SOL_SOCKET, SO_TIMESTAMPNS, on);
    }
    return set(endpoint->socket, SOL_SOCKET, SO_TIMESTAMPNS, on);
}

static int size_buffers(int socket, size_t bytes)
{
    int value = bytes < INT_MAX ? (int)bytes : INT_MAX;
    int status = set(socket, SOL_SOCKET, SO_RCVBUF, value);
    return status != 0 ? status : set(socket, SOL_SOCKET, SO_SNDBUF, value);
}

static int set_buffers(fastudp_endpoint_t *endpoint, size_t bytes)
{
    endpoint->socket_buffer_bytes = bytes;
    return size_buffers(endpoint->socket, bytes);
}

/* The port is shared only for the length of the bind, so that no other process can join it. */
int fastudp_socket_twin(const fastudp_endpoint_t *endpoint, const union fi_fastudp_address *partner)
{
    (void)set(endpoint->socket, SOL_SOCKET, SO_REUSEADDR, 1);
    int twin = open_bound(endpoint, true);
    (void)set(endpoint->socket, SOL_SOCKET, SO_REUSEADDR, 0);
    if (twin < 0) {
        return -1;
    }
    size_t bytes = endpoint->socket_buffer_bytes;
    if (connect(twin, &partner->any, endpoint->address_bytes) != 0 ||
        set(twin, SOL_SOCKET, SO_REUSEADDR, 0) != 0 || set(twin, IPPROTO_UDP, UDP_GRO, 1) != 0 ||
        set(twin, SOL_SOCKET, SO_TIMESTAMPNS, endpoint->timestamps) != 0 ||
        (bytes != 0 && size_buffers(twin, bytes) != 0)) {
        close(twin);
        return -1;
    }
    return twin;
}

void fastudp_socket_close_twin(fastudp_endpoint_t *endpoint)
{
    if (endpoint->shortcut.socket >= 0) {
        close(endpoint->shortcut.socket);
    }
    endpoint->shortcut = (fastudp_shortcut_t){.socket = -1, .older = -1};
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
    case FI_OPT_FASTUDP_TIMESTAMPS:
        return length == sizeof(bool) ? set_timestamps(endpoint, *(const bool *)value) : -FI_EINVAL;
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
