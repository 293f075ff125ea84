/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/node.h"

#define EPOCH (50 * DGRAM_MS)

#define HELD_BUDGET_BYTES (32 * DGRAM_MIB)
#define HELD_SHARE_MAX_BYTES (4 * DGRAM_MIB)

void dgram_node_init(dgram_node_t *node, const dgram_node_config_t *config, dgram_link_t *link)
{
    *node = (dgram_node_t){.link = link, .config = *config};
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        dgram_list_init(&node->inbox[stream]);
        dgram_list_init(&node->finished[stream]);
    }
    dgram_duplex_init(&node->unused_stream);
    dgram_list_init(&node->lost);
    dgram_list_init(&node->urgent);
    dgram_list_init(&node->ready);
}

void dgram_node_count_sender(dgram_node_t *node, uint32_t *last_epoch, dgram_time_t now)
{
    if (now >= node->epoch.ends_at) {
        node->epoch.ends_at = now + EPOCH;
        node->epoch.number++;
        node->epoch.previous_senders = node->epoch.senders;
        node->epoch.senders = 0;
    }
    if (*last_epoch != node->epoch.number) {
        *last_epoch = node->epoch.number;
        node->epoch.senders++;
    }
}

static uint64_t senders(const dgram_node_t *node)
{
    return dgram_max(dgram_max(node->epoch.senders, node->epoch.previous_senders), 1);
}

uint64_t dgram_node_held_share(const dgram_node_t *node)
{
    uint64_t unused = dgram_excess(HELD_BUDGET_BYTES, node->receive_pool.used_bytes);
    return dgram_clamp(unused / senders(node), DGRAM_INITIAL_CREDIT_BYTES, HELD_SHARE_MAX_BYTES);
}

uint32_t dgram_node_socket_share(const dgram_node_t *node, uint8_t rail)
{
    return (uint32_t)dgram_min(node->config.limits[rail].receive_bytes / senders(node), UINT32_MAX);
}
