/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/node.h"

#define HELD_BUDGET_BYTES (32 * DGRAM_MIB)
#define HELD_SHARE_MAX_BYTES (4 * DGRAM_MIB)

void dgram_node_init(dgram_node_t *node, const dgram_node_config_t *config, dgram_link_t *link)
{
    *node =
        (dgram_node_t){.link = link, .config = *config, .punctuality = DGRAM_PUNCTUALITY_UNPROVEN};
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        dgram_list_init(&node->inbox[stream]);
        dgram_list_init(&node->finished[stream]);
    }
    dgram_duplex_init(&node->unused_stream);
    dgram_list_init(&node->lost);
    dgram_list_init(&node->urgent);
    dgram_list_init(&node->ready);
}

uint64_t dgram_node_held_share(const dgram_node_t *node)
{
    uint64_t unused = dgram_excess(HELD_BUDGET_BYTES, node->receive_pool.used_bytes);
    return dgram_clamp(unused / dgram_senders_count(&node->senders), DGRAM_INITIAL_CREDIT_BYTES,
                       HELD_SHARE_MAX_BYTES);
}

uint32_t dgram_node_socket_share(const dgram_node_t *node, uint8_t rail)
{
    return (uint32_t)dgram_min(
        node->config.limits[rail].receive_bytes / dgram_senders_count(&node->senders), UINT32_MAX);
}
