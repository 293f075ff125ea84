/* SPDX-License-Identifier: BSD-3-Clause */

/* The numeric settings: their defaults, how they fit together, and what the provider makes of them.
 */
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/util/libfabric.h"

/* A train holds dozens of packets, and a socket keeps those that find no posted buffer. */
static const dgram_queue_lengths_t fastudp_defaults[DGRAM_CHANNEL_KINDS] = {
    [DGRAM_DATA_CHANNEL] = {.tx = 8, .rx = 16},
    [DGRAM_PRIORITY_CHANNEL] = {.tx = 16, .rx = 16},
};
static const dgram_queue_lengths_t one_packet_defaults[DGRAM_CHANNEL_KINDS] = {
    [DGRAM_DATA_CHANNEL] = {.tx = 128, .rx = 512},
    [DGRAM_PRIORITY_CHANNEL] = {.tx = 64, .rx = 256},
};

bool dgram_setup_fail(dgram_setup_t *setup, const char *place, const char *call, int result)
{
    return dgram_setup_refuse(setup, DGRAM_OPEN_UNAVAILABLE, "Provider %s, %s: %s failed: %s.",
                              setup->provider, place, call, dgram_strerror(-result));
}

bool dgram_settings_check(dgram_setup_t *setup)
{
    const dgram_fabric_config_t *config = setup->config;
    return config->port_range == 0 || config->port_min != 0 ||
           dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING,
                              "btl_dgram_port_range is %d, but btl_dgram_port_min does not say "
                              "where the range starts. Set it to a port from 1 to %d.",
                              config->port_range, UINT16_MAX);
}

/* A default yields to the provider's offer. A user's choice does not. */
static size_t choose(int setting, size_t preferred, size_t offered)
{
    if (setting != 0) {
        return (size_t)setting;
    }
    return offered != 0 && offered < preferred ? offered : preferred;
}

bool dgram_settings_lengths(dgram_setup_t *setup, dgram_channel_t *channel)
{
    const dgram_fabric_config_t *config = setup->config;
    const struct fi_info *offer = channel->rail->info;
    const dgram_queue_lengths_t *defaults =
        &(setup->fastudp ? fastudp_defaults : one_packet_defaults)[channel->kind];
    bool data = channel->kind == DGRAM_DATA_CHANNEL;
    dgram_queue_lengths_t *asked = &channel->lengths;
    asked->tx =
        choose(data ? config->sd_num : config->prio_sd_num, defaults->tx, offer->tx_attr->size);
    asked->rx =
        choose(data ? config->rd_num : config->prio_rd_num, defaults->rx, offer->rx_attr->size);
    size_t least = asked->tx + asked->rx;
    asked->cq = data && config->cq_num != 0 ? (size_t)config->cq_num : least;
    return asked->cq >= least ||
           dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING,
                              "btl_dgram_cq_num is %zu. The data channel's CQ needs at least %zu "
                              "entries: btl_dgram_rd_num (%zu) + btl_dgram_sd_num (%zu).",
                              asked->cq, least, asked->rx, asked->tx);
}

static bool check_queue(dgram_setup_t *setup, const dgram_channel_t *channel, const char *queue,
                        size_t asked, size_t granted, const char *remedy, bool chosen)
{
    return granted >= asked ||
           dgram_setup_refuse(
               setup, chosen ? DGRAM_OPEN_BAD_SETTING : DGRAM_OPEN_UNAVAILABLE,
               "Provider %s, %s: the %s needs %zu entries, but has only %zu. Lower %s.",
               setup->provider, channel->name, queue, asked, granted, remedy);
}

bool dgram_settings_check_granted(dgram_setup_t *setup, const dgram_channel_t *channel,
                                  const dgram_queue_lengths_t *granted)
{
    const dgram_fabric_config_t *config = setup->config;
    const dgram_queue_lengths_t *asked = &channel->lengths;
    bool data = channel->kind == DGRAM_DATA_CHANNEL;
    bool tx_chosen = (data ? config->sd_num : config->prio_sd_num) != 0;
    bool rx_chosen = (data ? config->rd_num : config->prio_rd_num) != 0;
    return check_queue(setup, channel, "TX queue", asked->tx, granted->tx,
                       data ? "btl_dgram_sd_num" : "btl_dgram_prio_sd_num", tx_chosen) &&
           check_queue(setup, channel, "RX queue", asked->rx, granted->rx,
                       data ? "btl_dgram_rd_num" : "btl_dgram_prio_rd_num", rx_chosen) &&
           check_queue(setup, channel, "CQ", asked->cq, granted->cq,
                       data ? "btl_dgram_cq_num, btl_dgram_sd_num or btl_dgram_rd_num"
                            : "btl_dgram_prio_sd_num or btl_dgram_prio_rd_num",
                       tx_chosen || rx_chosen || (data && config->cq_num != 0));
}
