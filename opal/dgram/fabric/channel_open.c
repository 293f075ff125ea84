/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening and closing a channel. */
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/util/libfabric.h"

#include <rdma/fi_cm.h>
#include <stdio.h>

static bool open_cq(dgram_setup_t *setup, dgram_channel_t *channel, size_t *granted)
{
    /* Other providers wait through epoll, which taxes every packet. */
    struct fi_cq_attr attr = {
        .size = channel->lengths.cq,
        .format = FI_CQ_FORMAT_MSG,
        .wait_obj = setup->fastudp ? FI_WAIT_FD : FI_WAIT_NONE,
    };
    struct fid_cq *cq = NULL;
    if (!dgram_setup_check(setup, channel->name, "fi_cq_open",
                           fi_cq_open(channel->rail->domain, &attr, &cq, NULL))) {
        return false;
    }
    channel->cq = cq;
    *granted = attr.size;
    return true;
}

/* A provider may take its port in any of these calls. `call` names the last that was made. */
static int try_endpoint(dgram_channel_t *channel, struct fi_info *info, const char **call)
{
    const dgram_rail_t *rail = channel->rail;
    struct fid_ep *endpoint = NULL;
    *call = "fi_endpoint";
    int result = fi_endpoint(rail->domain, info, &endpoint, NULL);
    if (result != 0) {
        return result;
    }
    *call = "fi_ep_bind";
    result = fi_ep_bind(endpoint, &channel->cq->fid, FI_TRANSMIT | FI_RECV);
    if (result == 0) {
        result = fi_ep_bind(endpoint, &rail->av->fid, 0);
    }
    if (result == 0) {
        result = fi_ep_bind(endpoint, &rail->eq->fid, 0);
    }
    if (result == 0) {
        *call = "fi_enable";
        result = fi_enable(endpoint);
    }
    if (result != 0) {
        (void)fi_close(&endpoint->fid);
        return result;
    }
    channel->endpoint = endpoint;
    return 0;
}

static bool refuse_ports(dgram_setup_t *setup, const dgram_channel_t *channel, int last, int result)
{
    const dgram_fabric_config_t *config = setup->config;
    dgram_text_add(setup->why,
                   "Too few of the UDP ports %d to %d (btl_dgram_port_min, btl_dgram_port_range) "
                   "can be had on %s: %s. Each rank needs %d ports",
                   config->port_min, last, channel->rail->traits.name, dgram_strerror(-result),
                   DGRAM_CHANNEL_KINDS);
    if (config->local_ranks > 1) {
        dgram_text_add(setup->why, ", so the %d ranks on this host need %d", config->local_ranks,
                       config->local_ranks * DGRAM_CHANNEL_KINDS);
    }
    return dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING, ".");
}

/* The ranks of a host race for ports. Binding decides, and the loser tries the next. */
static bool open_endpoint(dgram_setup_t *setup, dgram_channel_t *channel, struct fi_info *info)
{
    const dgram_fabric_config_t *config = setup->config;
    const char *call = NULL;
    int result = 0;
    if (config->port_min == 0 || channel->rail->traits.family == DGRAM_FAMILY_OPAQUE) {
        result = try_endpoint(channel, info, &call);
    } else {
        bool to_the_end =
            config->port_range == 0 || config->port_range > UINT16_MAX - config->port_min;
        int last = to_the_end ? UINT16_MAX : config->port_min + config->port_range - 1;
        for (int port = config->port_min;; port++) {
            if (port > last) {
                return refuse_ports(setup, channel, last, result);
            }
            fastudp_address_set_port(info->src_addr, (uint16_t)port);
            result = try_endpoint(channel, info, &call);
            if (result != -FI_EADDRINUSE && result != -FI_EACCES) {
                break;
            }
        }
    }
    setup->address_unusable =
        result == -FI_EADDRNOTAVAIL || result == -FI_EACCES || result == -EAFNOSUPPORT;
    return dgram_setup_check(setup, channel->name, call, result);
}

/* The grant is what fi_getinfo() offered, unless fi_endpoint() writes back another length. */
static bool open_queues(dgram_setup_t *setup, dgram_channel_t *channel,
                        dgram_queue_lengths_t *granted)
{
    const dgram_queue_lengths_t *asked = &channel->lengths;
    const struct fi_info *offer = channel->rail->info;
    *granted = (dgram_queue_lengths_t){offer->tx_attr->size, offer->rx_attr->size, asked->cq};
    if (!dgram_settings_check_granted(setup, channel, granted) ||
        !open_cq(setup, channel, &granted->cq)) {
        return false;
    }
    struct fi_info *info = dgram_info_copy(offer);
    if (info == NULL) {
        return dgram_setup_fail(setup, channel->name, "fi_dupinfo", -FI_ENOMEM);
    }
    info->tx_attr->size = asked->tx;
    info->rx_attr->size = asked->rx;
    bool opened = open_endpoint(setup, channel, info);
    if (info->tx_attr->size != asked->tx) {
        granted->tx = info->tx_attr->size;
    }
    if (info->rx_attr->size != asked->rx) {
        granted->rx = info->rx_attr->size;
    }
    dgram_info_free(info);
    return opened && dgram_settings_check_granted(setup, channel, granted);
}

static bool learn_address(dgram_setup_t *setup, dgram_channel_t *channel)
{
    /* Providers write it as a structure, so it needs an alignment that dgram_address_t lacks. */
    _Alignas(uint64_t) uint8_t name[DGRAM_ADDRESS_MAX_BYTES] = {0};
    size_t length = sizeof name;
    if (!dgram_setup_check(setup, channel->name, "fi_getname",
                           fi_getname(&channel->endpoint->fid, name, &length))) {
        return false;
    }
    memcpy(channel->address.bytes, name, sizeof name);
    channel->address.length = (uint8_t)length;
    return true;
}

static void log_channel(const dgram_channel_t *channel, const dgram_queue_lengths_t *granted)
{
    const dgram_queue_lengths_t *asked = &channel->lengths;
    dgram_text_t address = {0};
    dgram_rail_describe_address(channel->rail, &channel->address, &address);
    dgram_log(DGRAM_LOG_CHOICES,
              "%s: at %s; requested TX %zu, RX %zu, CQ %zu; returned TX %zu, RX %zu, CQ %zu; "
              "%zu send credits; packets of %zu bytes, %zu in a train; room for %zu unread bytes",
              channel->name, address.chars, asked->tx, asked->rx, asked->cq, granted->tx,
              granted->rx, granted->cq, asked->tx, channel->limits.packet_bytes,
              channel->limits.train_packets, channel->limits.receive_bytes);
}

bool dgram_channel_open(dgram_setup_t *setup, dgram_rail_t *rail, dgram_channel_kind_t kind)
{
    dgram_channel_t *channel = &rail->channel[kind];
    channel->rail = rail;
    channel->kind = kind;
    (void)snprintf(channel->name, sizeof channel->name, "rail %u (%.*s), %s channel",
                   (unsigned)(rail->number % DGRAM_RAILS_MAX), DGRAM_INTERFACE_NAME_BYTES - 1,
                   rail->traits.name, kind == DGRAM_DATA_CHANNEL ? "data" : "priority");
    dgram_list_init(&channel->free_sends);
    dgram_list_init(&channel->queued_sends);
    dgram_list_init(&channel->idle_receives);
    dgram_list_init(&channel->arrivals);
    dgram_list_init(&channel->free_notices);
    dgram_list_init(&channel->faults);

    dgram_queue_lengths_t granted;
    if (!dgram_settings_lengths(setup, channel) || !open_queues(setup, channel, &granted) ||
        !learn_address(setup, channel) || !dgram_channel_find_limits(setup, channel) ||
        !dgram_buffers_create(setup, channel)) {
        return false;
    }
    int result = dgram_channel_post_receives(channel);
    if (result != 0 && result != -FI_EAGAIN) {
        return dgram_setup_fail(setup, channel->name, "fi_recvmsg", result);
    }
    log_channel(channel, &granted);
    return true;
}

void dgram_channel_close(dgram_channel_t *channel)
{
    /* The provider may write to the buffers until the endpoint is closed. */
    if (channel->endpoint != NULL) {
        (void)fi_close(&channel->endpoint->fid);
    }
    if (channel->cq != NULL) {
        (void)fi_close(&channel->cq->fid);
    }
    dgram_buffers_destroy(channel);
}
