/* SPDX-License-Identifier: BSD-3-Clause */

/* How well links are used, in virtual time. */
#include "test/sim/scenarios.h"

static void add_default_hosts(void)
{
    sim_host_config_t config = sim_host_defaults();
    sim_hosts_add(2, &config);
    sim_connect(0, 1);
}

/* The rails do not tell their speeds. A rate of 0 leaves the second one out. */
static dgram_time_t time_on_rails(uint32_t first_megabits, uint32_t second_megabits,
                                  const sim_flow_config_t *flow)
{
    sim_start_over();
    sim_host_config_t config = sim_host_defaults();
    config.card_count = second_megabits != 0 ? 2 : 1;
    config.card[1] = sim_card(DGRAM_FAMILY_IPV4, 1);
    config.card[0].megabits = first_megabits;
    config.card[1].megabits = second_megabits;
    sim_hosts_add(2, &config);
    sim_flow(flow);
    return sim_deliver(60 * DGRAM_SECOND);
}

static void two_equal_rails_are_nearly_twice_as_fast(void)
{
    uint32_t megabits = (uint32_t)sim_magnitude(200, 10000);
    sim_flow_config_t flow = {.to = 1, .messages = 32, .bytes = DGRAM_MIB, .window = 4};
    dgram_time_t one = time_on_rails(megabits, 0, &flow);
    dgram_time_t two = time_on_rails(megabits, megabits, &flow);
    SIM_REPORT("two rails of %u Mbit/s give %.2f times one", megabits, (double)one / (double)two);
    SIM_AT_MOST(18 * two, 10 * one);
}

/* The margin is for the chance in polling. */
static void a_slow_rail_slows_nothing(void)
{
    uint32_t slow = (uint32_t)sim_magnitude(10, 900);
    uint32_t bytes = (uint32_t)sim_magnitude(DGRAM_KIB, 4 * DGRAM_MIB);
    sim_flow_config_t flow = {.to = 1,
                              .messages = (uint32_t)(8 * DGRAM_MIB / bytes),
                              .bytes = bytes,
                              .window = (uint32_t)sim_magnitude(1, 64)};
    dgram_time_t alone = time_on_rails(1000, 0, &flow);
    dgram_time_t with_slow = time_on_rails(1000, slow, &flow);
    SIM_AT_MOST(with_slow, alone + alone / 50);
}

/* How much of a gigabit port a stream towards host 0 uses, in percent. */
static uint64_t use_of_gigabit_port(uint64_t bytes, void (*meanwhile)(void))
{
    dgram_time_t start = sim_now();
    sim_bulk(1, 0, bytes);
    while (!sim_traffic_done() && sim_now() - start < 10 * DGRAM_SECOND) {
        sim_run_for(100 * DGRAM_US);
        if (meanwhile != NULL) {
            meanwhile();
        }
    }
    return 100 * bytes * 8 / (sim_now() - start);
}

static void add_hosts_behind_gigabit_port(size_t buffer_bytes)
{
    sim_hosts_behind_port(2, 1000, buffer_bytes);
    sim_connect(0, 1);
}

static void a_long_path_with_a_shallow_queue_is_filled(void)
{
    sim_network.delay = DGRAM_MS;
    add_hosts_behind_gigabit_port(64 * DGRAM_KIB);
    uint64_t use = use_of_gigabit_port(16 * DGRAM_MIB, NULL);
    SIM_REPORT("%" PRIu64 "%% of a long path is used", use);
    SIM_AT_MOST(70, use);
}

/* Such a queue is too short to show in the round trip, so only runs of losses tell of it. */
static void a_long_path_does_not_keep_overflowing_a_shallow_queue(void)
{
    sim_network.delay = DGRAM_MS;
    add_hosts_behind_gigabit_port(64 * DGRAM_KIB);
    (void)use_of_gigabit_port(64 * DGRAM_MIB, NULL);
    SIM_AT_MOST(sim_network.port_drops, sim_network.packets / 40);
}

static void a_short_path_with_a_shallow_queue_is_filled(void)
{
    add_hosts_behind_gigabit_port(64 * DGRAM_KIB);
    SIM_AT_MOST(93, use_of_gigabit_port(16 * DGRAM_MIB, NULL));
}

static void a_route_that_gets_longer_is_filled_again(void)
{
    add_hosts_behind_gigabit_port(64 * DGRAM_KIB);
    (void)use_of_gigabit_port(4 * DGRAM_MIB, NULL);
    sim_network.delay = 500 * DGRAM_US;
    sim_run_for(12 * DGRAM_SECOND);
    uint64_t use = use_of_gigabit_port(16 * DGRAM_MIB, NULL);
    SIM_REPORT("%" PRIu64 "%% of the longer route is used", use);
    SIM_AT_MOST(70, use);
}

/* Slowly enough that no packet overtakes another by much. */
static void let_delay_wander(void)
{
    dgram_time_t next = sim_network.delay + sim_between(0, 160 * DGRAM_US);
    sim_network.delay = dgram_clamp(dgram_excess(next, 80 * DGRAM_US), 50 * DGRAM_US, DGRAM_MS);
}

static void jitter_is_not_taken_for_a_queue(void)
{
    add_hosts_behind_gigabit_port(256 * DGRAM_KIB);
    uint64_t use = use_of_gigabit_port(32 * DGRAM_MIB, let_delay_wander);
    SIM_REPORT("%" PRIu64 "%% of a path with jitter is used", use);
    SIM_AT_MOST(80, use);
}

/* Its packets ask for ACKs, which must not cost it its place in the queue of those that wait. */
static void a_peer_that_keeps_talking_keeps_its_turn(void)
{
    const unsigned peers = 6;
    sim_host_config_t config = sim_host_defaults();
    sim_hosts_add(1 + peers, &config);
    sim_host(0)->config.card[0].megabits = 1000;
    for (unsigned to = 1; to <= peers; to++) {
        sim_connect(0, to);
    }
    sim_flow(
        &(sim_flow_config_t){.from = 1, .messages = 20000, .bytes = 8, .pause = 20 * DGRAM_US});
    const sim_flow_t *talker = sim_bulk(0, 1, 4 * DGRAM_MIB);
    const sim_flow_t *listener = NULL;
    for (unsigned to = 2; to <= peers; to++) {
        listener = sim_bulk(0, to, 4 * DGRAM_MIB);
    }
    sim_run_for(100 * DGRAM_MS);
    SIM_AT_MOST(listener->delivered, UINT64_C(2) * talker->delivered);
    SIM_AT_MOST(talker->delivered, UINT64_C(2) * listener->delivered);
    sim_settle(DGRAM_SECOND);
}

/* The receiver is slow to read, as when ranks share a core. */
static void senders_share_a_small_socket_buffer(void)
{
    const unsigned senders = 3;
    sim_host_config_t config = sim_host_defaults();
    config.socket_bytes = 208 * DGRAM_KIB;
    sim_hosts_add(1 + senders, &config);
    sim_host(0)->config.poll_delay = DGRAM_MS;
    for (unsigned from = 1; from <= senders; from++) {
        sim_bulk(from, 0, 8 * DGRAM_MIB);
    }
    sim_settle(2 * DGRAM_SECOND);
    SIM_AT_MOST(sim_network.socket_drops, sim_network.packets / 100);
}

static void a_clean_link_has_no_resends_however_late_hosts_poll(void)
{
    add_default_hosts();
    for (unsigned from = 0; from < 2; from++) {
        sim_host(from)->config.poll_delay = sim_magnitude(DGRAM_US, 50 * DGRAM_MS);
        sim_flow(&(sim_flow_config_t){.from = from,
                                      .to = 1 - from,
                                      .messages = 200,
                                      .bytes_max = 64 * DGRAM_KIB,
                                      .pause = sim_magnitude(0, DGRAM_MS)});
    }
    sim_settle(10 * DGRAM_SECOND);
    SIM_AT_MOST(sim_host(0)->node.counters.packets_resent, 0);
    SIM_AT_MOST(sim_host(1)->node.counters.packets_resent, 0);
}

static void replies_carry_the_acks_of_a_ping_pong(void)
{
    const uint32_t rounds = 2000;
    add_default_hosts();
    uint64_t before = sim_network.packets;
    sim_flow_t *ping = sim_small(0, 1, 1);
    ping->answer = sim_small(1, 0, 0);
    ping->answer->answer = ping;
    while (ping->delivered < rounds) {
        sim_run_for(10 * DGRAM_US);
    }
    SIM_AT_MOST(sim_network.packets - before, 2 * rounds + rounds / 10);
}

/* Each loss costs the window a little, and such small messages never fill it. */
static void a_ping_pong_does_not_slow_down_under_lasting_loss(void)
{
    add_default_hosts();
    sim_network.loss_percent = 3;
    sim_flow_t *ping = sim_small(0, 1, 1);
    ping->answer = sim_small(1, 0, 0);
    ping->answer->answer = ping;
    sim_run_for(200 * DGRAM_MS);
    uint64_t at_first = ping->delivered;
    sim_run_for(2 * DGRAM_SECOND);
    uint64_t before = ping->delivered;
    sim_run_for(200 * DGRAM_MS);
    SIM_AT_MOST(at_first * 3 / 4, ping->delivered - before);
}

static void a_lost_last_packet_is_resent_within_milliseconds(void)
{
    add_default_hosts();
    sim_network.cut = sim_everything;
    sim_small(0, 1, 1);
    sim_run_for(100 * DGRAM_US);
    sim_network.cut = NULL;
    sim_deliver(10 * DGRAM_MS);
    SIM_CHECK(sim_host(0)->node.counters.packets_resent == 1);
}

static uint64_t held_offset;

static bool carries_held_offset(const sim_packet_t *packet)
{
    dgram_reader_t reader = {.next = packet->bytes, .left = packet->length};
    dgram_header_t header;
    return dgram_header_read(&reader, &header) && header.kind == DGRAM_PACKET_DATA &&
           packet->from.host->index == 0 &&
           dgram_offset_expand(header.offset, held_offset) == held_offset;
}

static void order_holds_while_one_message_is_passed_by_over_65536(void)
{
    add_default_hosts();
    const sim_flow_t *flow = sim_small(0, 1, 1);
    sim_settle(DGRAM_SECOND);
    sim_small(0, 1, 1); /* renews the credit, after the pause */
    sim_run_for(10 * DGRAM_MS);
    held_offset = sim_peer(sim_host(0), sim_host(1))->messages.outbound.end;
    sim_network.cut = carries_held_offset;
    sim_small(0, 1, 70000);
    sim_run_for(500 * DGRAM_MS);
    SIM_CHECK(flow->delivered == 2 && flow->finished > 2 + 65536);
    sim_network.cut = NULL;
    sim_settle(DGRAM_SECOND);
}

const sim_scenario_t sim_speed_scenarios[] = {
    SIM_SCENARIO(two_equal_rails_are_nearly_twice_as_fast, 8),
    SIM_SCENARIO(a_slow_rail_slows_nothing, 30),
    SIM_SCENARIO(a_long_path_with_a_shallow_queue_is_filled, 3),
    SIM_SCENARIO(a_long_path_does_not_keep_overflowing_a_shallow_queue, 3),
    SIM_SCENARIO(a_short_path_with_a_shallow_queue_is_filled, 10),
    SIM_SCENARIO(a_route_that_gets_longer_is_filled_again, 3),
    SIM_SCENARIO(jitter_is_not_taken_for_a_queue, 20),
    SIM_SCENARIO(a_peer_that_keeps_talking_keeps_its_turn, 30),
    SIM_SCENARIO(senders_share_a_small_socket_buffer, 5),
    SIM_SCENARIO(a_clean_link_has_no_resends_however_late_hosts_poll, 30),
    SIM_SCENARIO(replies_carry_the_acks_of_a_ping_pong, 5),
    SIM_SCENARIO(a_ping_pong_does_not_slow_down_under_lasting_loss, 2),
    SIM_SCENARIO(a_lost_last_packet_is_resent_within_milliseconds, 5),
    SIM_SCENARIO(order_holds_while_one_message_is_passed_by_over_65536, 2),
    {0}};
