/* SPDX-License-Identifier: BSD-3-Clause */

/* How a port is shared, with TCP and among many senders, in virtual time. */
#include "test/sim/neighbour.h"
#include "test/sim/scenarios.h"

#define INCAST_SENDERS 7
#define INCAST_ROUNDS 20
#define ENDLESS_BYTES (UINT64_C(1) << 36)

/* Either flow may come first, and the second gets no time to settle. */
static void share_port_with(sim_neighbour_kind_t kind)
{
    size_t buffer_bytes = sim_magnitude(128 * DGRAM_KIB, DGRAM_MIB);
    uint32_t megabits = (uint32_t)sim_magnitude(100, 1000);
    dgram_time_t drain_time = buffer_bytes * 8 * DGRAM_US / megabits;
    dgram_time_t duration = dgram_clamp(300 * drain_time, DGRAM_SECOND, 10 * DGRAM_SECOND);
    sim_network.delay = sim_magnitude(10 * DGRAM_US, 500 * DGRAM_US);
    sim_hosts_behind_port(2, megabits, buffer_bytes);

    bool tcp_first = sim_chance(50);
    if (tcp_first) {
        sim_neighbour_start(kind);
        sim_run_for(sim_between(0, duration / 10));
    }
    const sim_flow_t *flow = sim_bulk(1, 0, ENDLESS_BYTES);
    if (!tcp_first) {
        sim_run_for(sim_between(0, duration / 10));
        sim_neighbour_start(kind);
    }
    uint64_t messages_before = flow->delivered;
    uint64_t theirs_before = sim_neighbour_bytes_delivered();
    sim_run_for(duration);
    sim_neighbour_stop();

    uint64_t ours = (flow->delivered - messages_before) * flow->config.bytes;
    uint64_t theirs = sim_neighbour_bytes_delivered() - theirs_before;
    uint64_t capacity = duration / DGRAM_US * megabits / 8;
    SIM_REPORT("%" PRIu64 "%% against %" PRIu64 "%% of %u Mbit/s, behind %.1f ms of buffer",
               100 * ours / capacity, 100 * theirs / capacity, megabits,
               (double)drain_time / DGRAM_MS);
    SIM_AT_MOST(30, 100 * ours / (ours + theirs));
    SIM_AT_MOST(30, 100 * theirs / (ours + theirs));
    SIM_AT_MOST(90, 100 * (ours + theirs) / capacity);
}

static void a_port_is_shared_with_reno(void)
{
    share_port_with(SIM_RENO);
}

static void a_port_is_shared_with_cubic(void)
{
    share_port_with(SIM_CUBIC);
}

static void a_port_is_shared_with_a_flow_that_never_fills_it(void)
{
    share_port_with(SIM_MODEST);
}

static void a_deep_buffer_is_kept_busy_but_not_filled(void)
{
    sim_network.delay = sim_magnitude(10 * DGRAM_US, 500 * DGRAM_US);
    sim_hosts_behind_port(2, 200, DGRAM_MIB);
    const sim_flow_t *flow = sim_bulk(1, 0, ENDLESS_BYTES);
    sim_run_for(100 * DGRAM_MS);
    dgram_time_t longest_queue = 0;
    for (unsigned ms = 100; ms < 1000; ms++) {
        sim_run_for(DGRAM_MS);
        dgram_time_t queue = dgram_excess(sim_host(0)->config.card[0].port_busy_until, sim_now());
        longest_queue = dgram_max(longest_queue, queue);
    }
    SIM_AT_MOST(longest_queue, 5 * DGRAM_MS);
    SIM_AT_MOST(UINT64_C(180000000) / 8, (uint64_t)flow->delivered * flow->config.bytes);
}

/* The queue never empties, and must not come to pass for the length of the route. */
static void two_senders_share_a_port_for_long(void)
{
    const uint64_t bytes = 100 * DGRAM_MIB;
    sim_hosts_behind_port(3, 100, 256 * DGRAM_KIB);
    const sim_flow_t *flows[] = {sim_bulk(1, 0, bytes), sim_bulk(2, 0, bytes)};
    sim_run_for(12 * DGRAM_SECOND);
    for (unsigned i = 0; i < 2; i++) {
        const dgram_path_t *path = sim_peer(sim_host(1 + i), sim_host(0))->favourite;
        SIM_AT_MOST(path->rtt.least, DGRAM_MS);
        SIM_AT_MOST(flows[i]->delivered, UINT64_C(3) * flows[1 - i]->delivered);
    }
    sim_settle(10 * DGRAM_SECOND);
}

static void incast_with_delay(dgram_time_t delay)
{
    sim_start_over();
    sim_network.delay = delay;
    sim_hosts_behind_port(1 + INCAST_SENDERS, 1000, 64 * DGRAM_KIB);
    dgram_time_t total = 0;
    uint64_t packets = 0;
    for (unsigned round = 0; round < INCAST_ROUNDS; round++) {
        for (unsigned from = 1; from <= INCAST_SENDERS; from++) {
            sim_flow(&(sim_flow_config_t){.from = from, .messages = 1, .bytes = 256 * DGRAM_KIB});
        }
        total += sim_deliver(DGRAM_SECOND);
    }
    for (unsigned from = 1; from <= INCAST_SENDERS; from++) {
        packets += sim_host(from)->node.counters.packets_sent;
    }
    SIM_REPORT("with %" PRIu64 " us each way, incast takes %.2f ms a round, and %.2f%% is dropped",
               delay / DGRAM_US, (double)total / INCAST_ROUNDS / DGRAM_MS,
               100.0 * (double)sim_network.port_drops / (double)packets);
    SIM_AT_MOST(total / INCAST_ROUNDS, 19500 * DGRAM_US);
    SIM_AT_MOST(sim_network.port_drops, packets / 50);
}

static void incast_fills_the_port_with_few_drops(void)
{
    incast_with_delay(10 * DGRAM_US);
    incast_with_delay(50 * DGRAM_US);
    incast_with_delay(100 * DGRAM_US);
    incast_with_delay(200 * DGRAM_US);
}

const sim_scenario_t sim_sharing_scenarios[] = {
    SIM_SCENARIO(a_port_is_shared_with_reno, 4),
    SIM_SCENARIO(a_port_is_shared_with_cubic, 4),
    SIM_SCENARIO(a_port_is_shared_with_a_flow_that_never_fills_it, 4),
    SIM_SCENARIO(a_deep_buffer_is_kept_busy_but_not_filled, 4),
    SIM_SCENARIO(two_senders_share_a_port_for_long, 1),
    SIM_SCENARIO(incast_fills_the_port_with_few_drops, 5),
    {0}};
