/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/node.h"

#define EPOCH (50 * DGRAM_MS)

/* One late arrival at a collective is forgiven. A program that polls between pieces of work is not.
 */
#define TARDINESS_FORGIVEN 2
#define TARDINESS_MAX 8

#define HELD_BUDGET_BYTES (32 * DGRAM_MIB)
#define HELD_SHARE_MAX_BYTES (4 * DGRAM_MIB)

void dgram_node_init(dgram_node_t *node, const dgram_node_config_t *config, dgram_link_t *link)
{
    *node = (dgram_node_t){.link = link, .config = *config, .tardiness = TARDINESS_MAX / 2};
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        dgram_list_init(&node->inbox[stream]);
        dgram_list_init(&node->finished[stream]);
    }
    dgram_duplex_init(&node->unused_stream);
    dgram_list_init(&node->lost);
    dgram_list_init(&node->urgent);
    dgram_list_init(&node->ready);
}

static void start_epoch(dgram_node_t *node, dgram_time_t now)
{
    node->epoch.ends_at = now + EPOCH;
    node->epoch.number++;
    node->epoch.previous_senders = node->epoch.senders;
    node->epoch.senders = 0;
    node->epoch.hungry[node->epoch.number % 2] = 0;
}

/* One that fell silent while hungry is forgotten after two epochs. */
static bool is_hungry(const dgram_node_t *node, const dgram_sender_t *sender)
{
    return sender->hungry && node->epoch.number - sender->epoch < 2;
}

void dgram_node_count_sender(dgram_node_t *node, dgram_sender_t *sender, bool hungry,
                             dgram_time_t now)
{
    if (now >= node->epoch.ends_at) {
        start_epoch(node, now);
    }
    node->epoch.senders += sender->epoch != node->epoch.number;
    node->epoch.hungry[sender->epoch % 2] -= is_hungry(node, sender);
    node->epoch.hungry[node->epoch.number % 2] += hungry;
    *sender = (dgram_sender_t){node->epoch.number, hungry};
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

uint8_t dgram_node_socket_shares(const dgram_node_t *node, const dgram_sender_t *sender)
{
    uint32_t hungry = node->epoch.hungry[0] + node->epoch.hungry[1];
    return is_hungry(node, sender)
               ? (uint8_t)dgram_clamp(senders(node) / hungry, 1, DGRAM_ACK_SHARES_MAX)
               : 0;
}

void dgram_node_note_read(dgram_node_t *node, dgram_time_t arrived_at, dgram_time_t now)
{
    if (now - node->judged_at < DGRAM_PUNCTUAL) {
        return;
    }
    node->judged_at = now;
    bool tardy = arrived_at == 0 || now - arrived_at > DGRAM_PUNCTUAL;
    node->tardiness = (uint8_t)(tardy ? dgram_min(node->tardiness + 1U, TARDINESS_MAX)
                                      : dgram_excess(node->tardiness, 1));
}

bool dgram_node_reads_steadily(const dgram_node_t *node)
{
    return node->tardiness <= TARDINESS_FORGIVEN;
}
