/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Thousands of peers, from the point of view of host 0. All are real nodes, but the others talk
 * only to it: every pair of 4,096 would not fit in memory.
 */
#include "test/sim/scenario.h"

#include <malloc.h>

#define MANY_PEERS 4096
#define FEW_PEERS 256

/* What the simulator leaves out: two IPv4 destinations, and the BTL's endpoint with its label. */
#define UNSIMULATED_PEER_BYTES (2 * 48 + 64)

static uint64_t work; /* basic blocks of the protocol that host 0 has run */

void __sanitizer_cov_trace_pc(void);
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

__attribute__((used)) void __sanitizer_cov_trace_pc(void)
{
    const sim_host_t *host = sim_polling_host();
    work += host != NULL && host->index == 0;
}

/* Each has what a common host has: a card with both families, and loopback. */
static void add_hosts(unsigned peers)
{
    sim_start_over();
    sim_host_config_t config = sim_host_defaults();
    config.card_count = 3;
    config.card[1] = sim_card(DGRAM_FAMILY_IPV6, 0);
    config.card[2] = sim_card(DGRAM_FAMILY_IPV4, 1);
    config.card[2].traits.loopback = true;
    sim_hosts_add(1 + peers, &config);
}

static void exchange_with_all(uint32_t bytes)
{
    for (unsigned peer = 1; peer < sim_host_count(); peer++) {
        sim_flow(&(sim_flow_config_t){.to = peer, .messages = 1, .bytes = bytes});
        sim_flow(&(sim_flow_config_t){.from = peer, .messages = 1, .bytes = bytes});
    }
}

static uint64_t packets_resent(void)
{
    uint64_t packets = 0;
    for (unsigned i = 0; i < sim_host_count(); i++) {
        packets += sim_host(i)->node.counters.packets_resent;
    }
    return packets;
}

static void all_to_all_under_loss_has_no_storm_of_resends(void)
{
    add_hosts(MANY_PEERS);
    sim_network.loss_percent = 1;
    exchange_with_all(4 * DGRAM_KIB);
    dgram_time_t time = sim_deliver(DGRAM_SECOND);
    sim_settle(0);
    uint64_t packets = 2 * sim_host(0)->node.counters.packets_sent;
    SIM_REPORT("all to all takes %.1f ms; %" PRIu64 " of about %" PRIu64 " packets are resent",
               (double)time / DGRAM_MS, packets_resent(), packets);
    /* First windows, sent all at once, overflow the port. What matters is that it ends there. */
    SIM_AT_MOST(packets_resent(), packets / 2);
    SIM_AT_MOST(sim_host(0)->node.counters.packets_duplicate, packets / 100);
}

static void a_thousand_senders_keep_one_port_busy(void)
{
    const unsigned senders = 1000;
    const uint32_t bytes = 64 * DGRAM_KIB;
    add_hosts(senders);
    for (unsigned from = 1; from <= senders; from++) {
        sim_flow(&(sim_flow_config_t){.from = from, .messages = 1, .bytes = bytes});
    }
    dgram_time_t ideal =
        (uint64_t)senders * bytes * 8 * DGRAM_US / sim_host(0)->config.card[0].megabits;
    dgram_time_t time = sim_deliver(10 * DGRAM_SECOND);
    sim_settle(0);
    uint64_t needed = sim_host(0)->node.counters.packets_received;
    SIM_REPORT("incast takes %.1f ms, against %.1f at line rate; %" PRIu64
               " packets are resent for %" PRIu64 " received",
               (double)time / DGRAM_MS, (double)ideal / DGRAM_MS, packets_resent(), needed);
    SIM_AT_MOST(time, 2 * ideal);
    SIM_AT_MOST(packets_resent(), needed);
}

static uint64_t work_per_poll_beside_idle(unsigned peers)
{
    add_hosts(peers);
    exchange_with_all(8);
    sim_settle(DGRAM_SECOND);
    work = sim_host(0)->polls = 0;
    sim_flow_t *ping = sim_small(0, 1, 1);
    ping->answer = sim_small(1, 0, 0);
    ping->answer->answer = ping;
    sim_run_for(20 * DGRAM_MS);
    return work / sim_host(0)->polls;
}

static void idle_peers_add_no_work_to_a_poll(void)
{
    uint64_t alone = work_per_poll_beside_idle(1);
    uint64_t many = work_per_poll_beside_idle(MANY_PEERS);
    SIM_REPORT("a poll runs %" PRIu64 " blocks with one peer, and %" PRIu64 " with %d", alone, many,
               MANY_PEERS);
    SIM_AT_MOST(many, alone + alone / 10);
}

static uint64_t work_per_peer_in_all_to_all(unsigned peers)
{
    add_hosts(peers);
    work = 0;
    exchange_with_all(DGRAM_KIB);
    sim_settle(DGRAM_SECOND);
    return work / peers;
}

/* The heap of timers grows with the logarithm. */
static void work_per_busy_peer_hardly_grows(void)
{
    uint64_t few = work_per_peer_in_all_to_all(FEW_PEERS);
    uint64_t many = work_per_peer_in_all_to_all(MANY_PEERS);
    SIM_REPORT("all to all runs %" PRIu64 " blocks a peer with %d peers, and %" PRIu64 " with %d",
               few, FEW_PEERS, many, MANY_PEERS);
    SIM_AT_MOST(many, 2 * few);
}

static size_t heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes != NULL) {
        return __sanitizer_get_current_allocated_bytes();
    }
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* What its exit gives back, apart from the pools, which all peers share. */
static size_t memory_with_idle(unsigned peers)
{
    add_hosts(peers);
    sim_network.loss_percent = 1;
    exchange_with_all(4 * DGRAM_KIB);
    sim_settle(DGRAM_SECOND);
    dgram_pool_drain(&sim_host(0)->node.send_pool);
    dgram_pool_drain(&sim_host(0)->node.receive_pool);
    size_t before = heap_bytes();
    sim_host_exit(sim_host(0));
    return before - heap_bytes();
}

static void an_idle_peer_takes_at_most_a_kibibyte(void)
{
    size_t bytes =
        (memory_with_idle(MANY_PEERS) - memory_with_idle(FEW_PEERS)) / (MANY_PEERS - FEW_PEERS);
    SIM_REPORT("an idle peer takes %zu bytes in the protocol", bytes);
    SIM_AT_MOST(sizeof(dgram_peer_t), bytes);
    SIM_AT_MOST(bytes + UNSIMULATED_PEER_BYTES, DGRAM_KIB);
}

int main(int argc, char **argv)
{
    static const sim_scenario_t scenarios[] = {
        SIM_SCENARIO(all_to_all_under_loss_has_no_storm_of_resends, 1),
        SIM_SCENARIO(a_thousand_senders_keep_one_port_busy, 1),
        SIM_SCENARIO(idle_peers_add_no_work_to_a_poll, 1),
        SIM_SCENARIO(work_per_busy_peer_hardly_grows, 1),
        SIM_SCENARIO(an_idle_peer_takes_at_most_a_kibibyte, 1),
        {0}};
    return sim_main(argc, argv, (const sim_scenario_t *[]){scenarios, NULL});
}
