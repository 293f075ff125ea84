/* SPDX-License-Identifier: BSD-3-Clause */

/* What the usual small socket buffer and ob1's short pipeline cost, in virtual time. */
#include "test/sim/scenarios.h"

#define SMALL_SOCKET_BYTES (208 * DGRAM_KIB)
#define LARGE_SOCKET_BYTES (4 * DGRAM_MIB)
#define SENDERS 30
#define OB1_FRAGMENT_BYTES (256 * DGRAM_KIB)
#define OB1_FRAGMENTS 3

/* Host 0 receives, and every sender has grown its window towards it. */
static void start_with(unsigned senders, size_t socket_bytes, dgram_time_t delay)
{
    sim_start_over();
    sim_network.delay = delay;
    sim_host_config_t config = sim_host_defaults();
    config.socket_bytes = socket_bytes;
    config.card[0].buffer_bytes = 4 * DGRAM_MIB;
    sim_hosts_add(1 + senders, &config);
    for (unsigned from = 1; from <= senders; from++) {
        sim_connect(0, from);
        sim_bulk(from, 0, DGRAM_MIB);
        (void)sim_deliver(DGRAM_SECOND);
    }
}

static dgram_time_t time_for_fragments(size_t socket_bytes, dgram_time_t delay, uint32_t window)
{
    start_with(1, socket_bytes, delay);
    sim_flow(&(sim_flow_config_t){.from = 1,
                                  .stream = DGRAM_STREAM_ONE_SIDED,
                                  .messages = 128,
                                  .bytes = OB1_FRAGMENT_BYTES,
                                  .window = window});
    return sim_deliver(10 * DGRAM_SECOND);
}

static void a_small_socket_buffer_fills_a_long_path(void)
{
    dgram_time_t delay = sim_magnitude(50 * DGRAM_US, DGRAM_MS);
    dgram_time_t large = time_for_fragments(LARGE_SOCKET_BYTES, delay, 0);
    dgram_time_t small = time_for_fragments(SMALL_SOCKET_BYTES, delay, 0);
    SIM_REPORT("a small socket buffer gives %.2f of the speed", (double)large / (double)small);
    SIM_AT_MOST(small, large + large / 10);
    SIM_AT_MOST(sim_network.socket_drops, 0);
}

static void three_fragments_at_a_time_fill_a_long_path(void)
{
    dgram_time_t delay = sim_magnitude(500 * DGRAM_US, DGRAM_MS);
    dgram_time_t all_at_once = time_for_fragments(LARGE_SOCKET_BYTES, delay, 0);
    dgram_time_t in_turn = time_for_fragments(LARGE_SOCKET_BYTES, delay, OB1_FRAGMENTS);
    SIM_AT_MOST(in_turn, all_at_once + all_at_once / 10);
}

/* As in a pairwise all-to-all, where all have sent lately but only one sends now. */
static dgram_time_t time_for_turns(size_t socket_bytes, dgram_time_t delay)
{
    dgram_time_t total = 0;
    start_with(SENDERS, socket_bytes, delay);
    for (unsigned from = 1; from <= SENDERS; from++) {
        sim_bulk(from, 0, DGRAM_MIB);
        total += sim_deliver(DGRAM_SECOND);
    }
    return total;
}

static void senders_in_turn_each_have_the_whole_socket(void)
{
    dgram_time_t delay = sim_magnitude(10 * DGRAM_US, 50 * DGRAM_US);
    dgram_time_t large = time_for_turns(LARGE_SOCKET_BYTES, delay);
    dgram_time_t small = time_for_turns(SMALL_SOCKET_BYTES, delay);
    SIM_REPORT("senders in turn keep %.2f of the speed", (double)large / (double)small);
    SIM_AT_MOST(small, large + large / 2);
    SIM_AT_MOST(sim_network.socket_drops, 0);
}

static void a_late_receiver_drops_nothing(unsigned senders)
{
    sim_host(0)->suspended_until = sim_now() + 3 * DGRAM_MS;
    for (unsigned from = 1; from <= senders; from++) {
        sim_bulk(from, 0, DGRAM_MIB);
    }
    (void)sim_deliver(DGRAM_SECOND);
    SIM_AT_MOST(sim_network.socket_drops, 0);
}

static void a_late_receiver_on_a_long_path_drops_nothing(void)
{
    const unsigned senders = 6;
    start_with(senders, SMALL_SOCKET_BYTES, sim_magnitude(50 * DGRAM_US, DGRAM_MS));
    sim_settle(DGRAM_SECOND);
    for (unsigned from = 1; from <= senders; from++) {
        sim_bulk(from, 0, DGRAM_MIB);
    }
    (void)sim_deliver(DGRAM_SECOND);
    sim_run_for(10 * DGRAM_MS);
    sim_network.socket_drops = 0;
    a_late_receiver_drops_nothing(senders);
}

/* Each has had the whole socket in its turn, and has heard nothing since. */
static void a_grant_ends_with_its_burst(void)
{
    const unsigned senders = 4;
    sim_network.delay = sim_magnitude(20 * DGRAM_US, 100 * DGRAM_US);
    sim_host_config_t config = sim_host_defaults();
    config.socket_bytes = SMALL_SOCKET_BYTES;
    config.card_count = (uint8_t)sim_between(1, 2);
    config.card[1] = sim_card(DGRAM_FAMILY_IPV4, 1);
    sim_hosts_add(1 + senders, &config);
    for (unsigned turn = 0; turn < 3 * senders; turn++) {
        sim_bulk(1 + turn % senders, 0, DGRAM_MIB);
        (void)sim_deliver(DGRAM_SECOND);
    }
    sim_run_for(sim_magnitude(4 * sim_network.delay, 20 * DGRAM_MS));
    a_late_receiver_drops_nothing(senders);
}

static void a_share_that_shrinks_waits_for_no_lazy_ack(void)
{
    const uint32_t bytes = 64 * DGRAM_KIB;
    start_with(1, LARGE_SOCKET_BYTES, 10 * DGRAM_US);
    sim_run_for(10 * DGRAM_MS);
    sim_bulk(1, 0, bytes);
    (void)sim_deliver(DGRAM_MS);
    dgram_path_t *path = sim_peer(sim_host(1), sim_host(0))->favourite;
    SIM_CHECK(path->flight.bytes > bytes && path->last_flags == 0);
    path->socket_bytes = (uint32_t)sim_between(bytes / 2, 2 * (uint64_t)bytes);
    sim_bulk(1, 0, bytes);
    SIM_AT_MOST(sim_deliver(DGRAM_SECOND), DGRAM_MS);
}

const sim_scenario_t sim_buffer_scenarios[] = {
    SIM_SCENARIO(a_small_socket_buffer_fills_a_long_path, 3),
    SIM_SCENARIO(three_fragments_at_a_time_fill_a_long_path, 2),
    SIM_SCENARIO(senders_in_turn_each_have_the_whole_socket, 2),
    SIM_SCENARIO(a_late_receiver_on_a_long_path_drops_nothing, 3),
    SIM_SCENARIO(a_grant_ends_with_its_burst, 20),
    SIM_SCENARIO(a_share_that_shrinks_waits_for_no_lazy_ack, 20),
    {0}};
