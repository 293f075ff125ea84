/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding a path and its MTU on awkward networks, and finding another when it fails. */
#include "test/sim/scenarios.h"

#define ONE_WAY (200 * DGRAM_US)
#define UNCONNECTED 100 /* plus a host's index: a segment that no other host is on */

static size_t path_packet_bytes;

static sim_card_t stranded(sim_card_t card, unsigned host)
{
    card.segment = UNCONNECTED + host;
    return card;
}

static sim_card_t loopback(unsigned host)
{
    sim_card_t card = stranded(sim_card(DGRAM_FAMILY_IPV4, 9), host);
    memcpy(card.traits.ip, (uint8_t[]){127, 0, 0, 1}, 4);
    card.traits.loopback = true;
    return card;
}

static void add_host(sim_card_t first, sim_card_t second)
{
    sim_host_config_t config = sim_host_defaults();
    config.card_count = 3;
    config.card[0] = first;
    config.card[1] = second;
    config.card[2] = loopback(sim_host_count());
    sim_host_add(&config);
}

/* Rails are ranked by what a host knows of itself, so the useless one may well come first. */
static void add_host_in_any_order(sim_card_t good, sim_card_t useless)
{
    bool good_first = sim_chance(50);
    add_host(good_first ? good : useless, good_first ? useless : good);
}

static const dgram_path_t *favourite(unsigned from, unsigned to)
{
    const dgram_path_t *path = sim_peer(sim_host(from), sim_host(to))->favourite;
    SIM_CHECK(path != NULL);
    return path;
}

/* A probe there and back, and then the message. */
static void expect_one_round_trip(void)
{
    sim_network.delay = ONE_WAY;
    sim_small(0, 1, 1);
    SIM_AT_MOST(sim_deliver(DGRAM_SECOND), 3 * ONE_WAY + ONE_WAY / 4);
    sim_small(1, 0, 1);
    SIM_AT_MOST(sim_deliver(DGRAM_SECOND), ONE_WAY + ONE_WAY / 4);
}

static void expect_one_working_path(void)
{
    for (unsigned from = 0; from < 2; from++) {
        sim_flow(&(sim_flow_config_t){.from = from,
                                      .to = 1 - from,
                                      .stream = DGRAM_STREAM_ONE_SIDED,
                                      .messages = 1,
                                      .bytes = 256 * DGRAM_KIB});
    }
    sim_settle(200 * DGRAM_MS);
    for (unsigned from = 0; from < 2; from++) {
        const sim_host_t *host = sim_host(from);
        SIM_CHECK(host->node.peer_count == 1 && host->node.peers[0]->paths_in_use == 1);
        SIM_CHECK(host->config.card[favourite(from, 1 - from)->local.rail].segment == 0);
        SIM_AT_MOST(host->node.counters.packets_resent, 0);
    }
}

static void the_same_docker_address_on_every_host_misleads_nobody(void)
{
    sim_card_t docker = sim_card(DGRAM_FAMILY_IPV4, 7);
    memcpy(docker.traits.ip, (uint8_t[]){172, 17, 0, 1}, 4);
    docker.traits.megabits = 100000;
    for (unsigned i = 0; i < 2; i++) {
        add_host_in_any_order(sim_card(DGRAM_FAMILY_IPV4, 0), stranded(docker, i));
    }
    expect_one_round_trip();
    expect_one_working_path();
    SIM_AT_MOST(sim_host(0)->node.counters.packets_rejected, 0); /* it never probed itself */
}

static void unconnected_second_cards_delay_nothing(void)
{
    for (unsigned i = 0; i < 2; i++) {
        add_host_in_any_order(sim_card(DGRAM_FAMILY_IPV4, 0),
                              stranded(sim_card(DGRAM_FAMILY_IPV4, 1), i));
    }
    expect_one_round_trip();
    expect_one_working_path();
}

static sim_card_t routed(unsigned host)
{
    sim_card_t card = sim_card(DGRAM_FAMILY_IPV4, 0);
    card.traits.ip[1] = (uint8_t)(50 + host);
    card.traits.prefix_bits = sim_chance(50) ? 32 : 16;
    return card;
}

static void hosts_behind_a_router_connect_at_once(void)
{
    for (unsigned i = 0; i < 2; i++) {
        add_host(routed(i), stranded(sim_card(DGRAM_FAMILY_IPV6, 1 + i), i));
    }
    expect_one_round_trip();
    expect_one_working_path();
}

static void a_routed_path_is_found_when_the_likely_one_is_dead(void)
{
    for (unsigned i = 0; i < 2; i++) {
        add_host_in_any_order(routed(i), stranded(sim_card(DGRAM_FAMILY_IPV4, 1), i));
    }
    expect_one_working_path();
}

static void replies_go_to_a_translated_source(void)
{
    sim_host_config_t config = sim_host_defaults();
    sim_hosts_add(2, &config);
    sim_host(0)->config.translated = true;
    if (sim_chance(50)) {
        expect_one_round_trip();
    }
    expect_one_working_path();
}

static void hosts_meet_in_the_family_that_they_share(void)
{
    dgram_family_t shared = sim_chance(50) ? DGRAM_FAMILY_IPV4 : DGRAM_FAMILY_IPV6;
    add_host_in_any_order(sim_card(DGRAM_FAMILY_IPV4, 0), sim_card(DGRAM_FAMILY_IPV6, 0));
    add_host(sim_card(shared, 0), stranded(sim_card(shared, 1), 1));
    expect_one_round_trip();
    expect_one_working_path();
}

/* Both families are on one card, where only one can be tried first. */
static void an_unroutable_family_gives_way_to_the_other(void)
{
    for (unsigned i = 0; i < 2; i++) {
        add_host_in_any_order(sim_card(DGRAM_FAMILY_IPV4, 0),
                              stranded(sim_card(DGRAM_FAMILY_IPV6, 0), i));
    }
    expect_one_working_path();
}

static void a_host_with_only_loopback_reaches_itself(void)
{
    sim_host_config_t config = sim_host_defaults();
    config.card[0] = loopback(0);
    sim_host_add(&config);
    sim_bulk(0, 0, DGRAM_MIB);
    sim_settle(DGRAM_SECOND);
}

static bool too_large(const sim_packet_t *packet)
{
    return packet->length > path_packet_bytes;
}

static void narrow_path_to(size_t packet_bytes)
{
    path_packet_bytes = packet_bytes;
    sim_network.cut = too_large;
}

static void add_jumbo_hosts(void)
{
    sim_host_config_t config = sim_host_defaults();
    config.card[0].packet_bytes = 8972;
    config.trains = sim_chance(50);
    sim_hosts_add(2, &config);
}

static bool mtu_is_exact(void)
{
    const dgram_path_t *path = sim_host(0)->node.peers[0]->favourite;
    return path != NULL && path->mtu.bytes == path_packet_bytes;
}

/* Probes go out only beside data, so some must flow. */
static void expect_exact_mtu(dgram_time_t limit)
{
    sim_flow(&(sim_flow_config_t){.to = 1,
                                  .stream = DGRAM_STREAM_ONE_SIDED,
                                  .messages = 100000,
                                  .bytes = 100,
                                  .pause = 10 * DGRAM_MS});
    sim_run_for(0);
    sim_run_until(mtu_is_exact, limit);
}

static void jumbo_frames_are_used_from_the_first_message(void)
{
    add_jumbo_hosts();
    narrow_path_to(8972);
    sim_small(0, 1, 1);
    sim_deliver(DGRAM_MS);
    SIM_CHECK(mtu_is_exact());
}

static void the_mtu_search_ends_at_the_exact_size(void)
{
    add_jumbo_hosts();
    narrow_path_to(sim_between(DGRAM_BASE_PACKET_BYTES, 8971));
    expect_exact_mtu(DGRAM_SECOND);
    sim_run_for(DGRAM_SECOND);
    SIM_CHECK(mtu_is_exact());
    SIM_AT_MOST(sim_host(0)->node.counters.packets_resent, 0);
}

static void the_mtu_search_survives_loss(void)
{
    add_jumbo_hosts();
    sim_network.loss_percent = 10;
    narrow_path_to(sim_between(DGRAM_BASE_PACKET_BYTES, 8972));
    expect_exact_mtu(10 * DGRAM_SECOND);
}

static void a_black_hole_in_mid_transfer_is_worked_around(void)
{
    add_jumbo_hosts();
    const sim_flow_t *flow = sim_bulk(0, 1, 4 * DGRAM_MIB);
    sim_run_for(sim_between(500 * DGRAM_US, 2 * DGRAM_MS));
    narrow_path_to(sim_between(DGRAM_BASE_PACKET_BYTES, 8971));
    sim_deliver(2 * DGRAM_SECOND);
    SIM_REPORT("a black hole stalls delivery for %.1f ms", (double)flow->longest_gap / DGRAM_MS);
    SIM_AT_MOST(flow->longest_gap, DGRAM_SECOND);
    SIM_CHECK(sim_host(0)->node.counters.mtu_black_holes > 0);
    expect_exact_mtu(DGRAM_SECOND);
    narrow_path_to(8972);
    sim_run_until(mtu_is_exact, 10 * DGRAM_SECOND);
}

static bool second_rail(const sim_packet_t *packet)
{
    return packet->from.lane.rail == 1;
}

static void a_cut_rail_is_left_within_a_second_and_used_again(void)
{
    sim_card_t cards[] = {sim_card(DGRAM_FAMILY_IPV4, 0), sim_card(DGRAM_FAMILY_IPV4, 1)};
    cards[0].megabits = cards[1].megabits = 100;
    add_host(cards[0], cards[1]);
    add_host(cards[0], cards[1]);
    const sim_flow_t *flow = sim_bulk(0, 1, 64 * DGRAM_MIB);
    sim_run_for(sim_magnitude(20 * DGRAM_MS, 300 * DGRAM_MS));
    uint8_t rail = sim_chance(50);
    sim_network.cut = rail == 0 ? sim_first_rail : second_rail;
    sim_run_for(1500 * DGRAM_MS);
    SIM_CHECK(sim_peer(sim_host(0), sim_host(1))->paths_in_use == 1);
    sim_network.cut = NULL;
    uint64_t before = sim_host(1)->config.card[rail].bytes_received;
    uint32_t messages_left = flow->config.messages - flow->delivered;
    dgram_time_t rest = sim_deliver(10 * DGRAM_SECOND);
    SIM_REPORT("a cut rail stalls delivery for %.1f ms", (double)flow->longest_gap / DGRAM_MS);
    SIM_AT_MOST(flow->longest_gap, DGRAM_SECOND);
    SIM_AT_MOST(8 * DGRAM_MIB, sim_host(1)->config.card[rail].bytes_received - before);
    dgram_time_t on_one_rail = (uint64_t)messages_left * flow->config.bytes * 8 * DGRAM_US / 100;
    SIM_AT_MOST(rest, on_one_rail * 3 / 4);
    sim_settle(0);
}

static void small_messages_fail_over_too(void)
{
    for (unsigned i = 0; i < 2; i++) {
        add_host(sim_card(DGRAM_FAMILY_IPV4, 0),
                 sim_chance(50) ? sim_card(DGRAM_FAMILY_IPV4, 1) : sim_card(DGRAM_FAMILY_IPV4, 2));
        sim_host(i)->config.card[1].segment = 1;
    }
    sim_connect(0, 1);
    sim_network.cut = favourite(0, 1)->local.rail == 0 ? sim_first_rail : second_rail;
    sim_small(0, 1, 1);
    sim_deliver(DGRAM_SECOND);
    SIM_CHECK(sim_host(0)->node.counters.failovers > 0);
    sim_small(1, 0, 1);
    sim_settle(DGRAM_SECOND);
}

const sim_scenario_t sim_path_scenarios[] = {
    SIM_SCENARIO(the_same_docker_address_on_every_host_misleads_nobody, 20),
    SIM_SCENARIO(unconnected_second_cards_delay_nothing, 20),
    SIM_SCENARIO(hosts_behind_a_router_connect_at_once, 20),
    SIM_SCENARIO(a_routed_path_is_found_when_the_likely_one_is_dead, 20),
    SIM_SCENARIO(replies_go_to_a_translated_source, 20),
    SIM_SCENARIO(hosts_meet_in_the_family_that_they_share, 20),
    SIM_SCENARIO(an_unroutable_family_gives_way_to_the_other, 20),
    SIM_SCENARIO(a_host_with_only_loopback_reaches_itself, 2),
    SIM_SCENARIO(jumbo_frames_are_used_from_the_first_message, 5),
    SIM_SCENARIO(the_mtu_search_ends_at_the_exact_size, 50),
    SIM_SCENARIO(the_mtu_search_survives_loss, 50),
    SIM_SCENARIO(a_black_hole_in_mid_transfer_is_worked_around, 30),
    SIM_SCENARIO(a_cut_rail_is_left_within_a_second_and_used_again, 6),
    SIM_SCENARIO(small_messages_fail_over_too, 20),
    {0}};
