/* SPDX-License-Identifier: BSD-3-Clause */

/* What a channel can carry and hold, which depends on its kind and its provider. */
#include "opal/dgram/fabric/private.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PRIORITY_PACKET_BYTES 512

/*
 * Linux charges a socket for a packet's whole allocation: the packet and its bookkeeping, rounded
 * up to a power of two. So only half of the kernel's limit is certain to be there for us.
 */
#define SOCKET_PACKET_OVERHEAD_BYTES 768

static void set_socket_room(dgram_channel_t *channel, size_t kernel_limit)
{
    channel->limits.receive_bytes = kernel_limit / 2;
    channel->limits.packet_overhead = SOCKET_PACKET_OVERHEAD_BYTES;
}

static bool set_option(dgram_setup_t *setup, const dgram_channel_t *channel, int name,
                       const void *value, size_t bytes)
{
    return dgram_setup_check(
        setup, channel->name, "fi_setopt",
        fi_setopt(&channel->endpoint->fid, FI_OPT_ENDPOINT, name, value, bytes));
}

static bool use_fastudp(dgram_setup_t *setup, dgram_channel_t *channel)
{
    const bool on = true;
    bool trains = channel->kind == DGRAM_DATA_CHANNEL;
    size_t bytes = setup->config->socket_buffer != 0
                       ? setup->config->socket_buffer
                       : (size_t)DGRAM_SOCKET_BUFFER_DEFAULT_MIB << 20;
    size_t size = sizeof bytes;
    if (!set_option(setup, channel, FI_OPT_FASTUDP_TRAINS, &trains, sizeof trains) ||
        !set_option(setup, channel, FI_OPT_FASTUDP_ICMP, &on, sizeof on) ||
        !set_option(setup, channel, FI_OPT_FASTUDP_SOCKET_BUFFER, &bytes, sizeof bytes) ||
        !dgram_setup_check(setup, channel->name, "fi_getopt",
                           fi_getopt(&channel->endpoint->fid, FI_OPT_ENDPOINT,
                                     FI_OPT_FASTUDP_SOCKET_BUFFER, &bytes, &size))) {
        return false;
    }
    set_socket_room(channel, bytes);
    channel->post_flags |= FI_FASTUDP_CONTEXT;
    if (trains) {
        channel->limits.train_bytes = FI_FASTUDP_TRAIN_BYTES;
        channel->limits.train_packets = FI_FASTUDP_TRAIN_PACKETS;
        channel->receive_buffer_bytes = FI_FASTUDP_RECEIVE_BYTES;
    }
    return dgram_setup_check(setup, channel->name, "fi_control",
                             fi_control(&channel->cq->fid, FI_GETWAIT, &channel->wait_fd));
}

/* libfabric's udp provider leaves its socket as it was made, so any new socket tells its size. */
static bool use_default_socket(dgram_setup_t *setup, dgram_channel_t *channel)
{
    int sample = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sample < 0) {
        return dgram_setup_fail(setup, channel->name, "socket", -errno);
    }
    int bytes = 0;
    socklen_t size = sizeof bytes;
    int result = getsockopt(sample, SOL_SOCKET, SO_RCVBUF, &bytes, &size) == 0 ? 0 : -errno;
    close(sample);
    set_socket_room(channel, (size_t)bytes);
    return dgram_setup_check(setup, channel->name, "getsockopt", result);
}

static void find_prefixes(dgram_channel_t *channel)
{
    const struct fi_info *info = channel->rail->info;
    uint64_t send_mode = info->tx_attr->mode;
    uint64_t receive_mode = info->rx_attr->mode;
    if (((send_mode | receive_mode) & FI_MSG_PREFIX) == 0) {
        send_mode = receive_mode = info->mode;
    }
    size_t bytes = info->ep_attr->msg_prefix_size;
    channel->send_prefix_bytes = (send_mode & FI_MSG_PREFIX) != 0 ? bytes : 0;
    channel->receive_prefix_bytes = (receive_mode & FI_MSG_PREFIX) != 0 ? bytes : 0;
}

bool dgram_channel_find_limits(dgram_setup_t *setup, dgram_channel_t *channel)
{
    size_t packet_bytes = channel->rail->packet_bytes;
    if (channel->kind == DGRAM_PRIORITY_CHANNEL && packet_bytes > PRIORITY_PACKET_BYTES) {
        packet_bytes = PRIORITY_PACKET_BYTES;
    }
    /* A card has only the posted buffers, and the smallest packet takes a whole one. */
    channel->limits = (dgram_channel_limits_t){
        .packet_bytes = packet_bytes,
        .train_bytes = packet_bytes,
        .train_packets = 1,
        .receive_bytes = channel->lengths.rx * packet_bytes,
        .packet_overhead = packet_bytes,
    };
    channel->receive_buffer_bytes = packet_bytes;
    channel->post_flags = FI_COMPLETION;
    channel->wait_fd = -1;
    find_prefixes(channel);
    if (setup->fastudp) {
        return use_fastudp(setup, channel);
    }
    return strcasecmp(setup->provider, "udp") != 0 || use_default_socket(setup, channel);
}
