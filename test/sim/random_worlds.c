/* SPDX-License-Identifier: BSD-3-Clause */

/* Each seed draws its own hosts, network and traffic. Whatever it draws, all must arrive. */
#include "test/sim/scenario.h"

#define HOSTS_MAX 4
#define FLOWS_MAX 6

/* At 50% loss a window is one packet: megabytes over a 10 ms round trip then take many minutes. */
#define TIME_LIMIT ((sim_network.loss_percent > 25 ? 3000 : 300) * DGRAM_SECOND)

static void draw_network(void)
{
    sim_network.delay = sim_magnitude(DGRAM_US, 5 * DGRAM_MS);
    sim_network.loss_percent = sim_chance(10) ? 50 : (unsigned)sim_magnitude(0, 50);
    sim_network.duplicate_percent = sim_chance(50) ? (unsigned)sim_magnitude(0, 50) : 0;
    sim_network.reorder_percent = sim_chance(50) ? (unsigned)sim_magnitude(0, 100) : 0;
    sim_network.jitter = sim_magnitude(DGRAM_US, 20 * DGRAM_MS);
}

static sim_card_t draw_card(unsigned segment)
{
    static const uint16_t sizes[] = {DGRAM_BASE_PACKET_BYTES, 1232, 1472, 1472, 1472, 8972, 65507};
    sim_card_t card = sim_card(DGRAM_FAMILY_IPV4, segment);
    card.megabits = (uint32_t)sim_magnitude(100, 100000);
    card.packet_bytes = sizes[sim_between(0, sizeof sizes / sizeof *sizes - 1)];
    card.buffer_bytes = sim_magnitude(4 * DGRAM_KIB, 4 * DGRAM_MIB);
    return card;
}

static void draw_host(uint8_t card_count)
{
    sim_host_config_t config = sim_host_defaults();
    config.card_count = card_count;
    for (unsigned i = 0; i < card_count; i++) {
        config.card[i] = draw_card(i);
    }
    config.trains = sim_chance(70);
    config.hides_source = !config.trains;
    config.credits[DGRAM_DATA_CHANNEL] = (uint8_t)sim_magnitude(1, SIM_CREDITS_MAX);
    config.credits[DGRAM_PRIORITY_CHANNEL] = (uint8_t)sim_magnitude(1, SIM_CREDITS_MAX);
    config.completion_delay = sim_magnitude(0, 500 * DGRAM_US);
    config.socket_bytes = sim_magnitude(8 * DGRAM_KIB, 4 * DGRAM_MIB);
    config.poll_delay = sim_magnitude(DGRAM_US, DGRAM_MS);
    sim_host_t *host = sim_host_add(&config);
    if (sim_chance(25)) {
        host->consume_time = sim_magnitude(DGRAM_US, 5 * DGRAM_MS);
        host->computes_until = sim_now() + sim_magnitude(DGRAM_MS, 3 * DGRAM_SECOND);
    }
}

static void draw_flow(void)
{
    unsigned hosts = sim_host_count();
    sim_flow_config_t config = {.from = (unsigned)sim_between(0, hosts - 1)};
    config.to = (config.from + (unsigned)sim_between(1, hosts - 1 + sim_chance(10))) % hosts;
    config.stream = sim_chance(30) ? DGRAM_STREAM_ONE_SIDED : DGRAM_STREAM_MESSAGES;
    config.bytes_max =
        (uint32_t)sim_magnitude(16, sim_chance(5) ? DGRAM_MESSAGE_MAX_BYTES : 512 * DGRAM_KIB);
    config.bytes = sim_chance(30) ? config.bytes_max / 2 : 0;
    config.window = (uint32_t)sim_magnitude(0, 64);
    config.pause = sim_chance(50) ? sim_magnitude(DGRAM_US, 2 * DGRAM_SECOND) : 0;
    uint32_t bytes_max = sim_flow(&config)->config.bytes_max; /* the flow may exist already */
    config.messages = (uint32_t)sim_between(1, dgram_clamp(DGRAM_MIB / bytes_max, 2, 100));
    sim_flow(&config);
}

static void draw_world(void)
{
    draw_network();
    uint8_t card_count = sim_chance(70) ? 1 : (uint8_t)sim_between(2, 3);
    for (uint64_t hosts = sim_between(2, HOSTS_MAX); hosts > 0; hosts--) {
        draw_host(card_count);
    }
    for (uint64_t flows = sim_between(1, FLOWS_MAX); flows > 0; flows--) {
        draw_flow();
    }
}

static void steady_weather(void)
{
    draw_world();
    sim_settle(TIME_LIMIT);
}

static bool large(const sim_packet_t *packet)
{
    return packet->length > 1000;
}

/* The spells add up to less than connect_timeout. */
static void changing_weather(void)
{
    static bool (*const cuts[])(const sim_packet_t *) = {
        NULL, sim_first_rail, sim_towards_first_host, sim_priority_channel, large};
    draw_world();
    for (uint64_t spells = sim_between(1, 6); spells > 0; spells--) {
        sim_run_for(sim_magnitude(100 * DGRAM_US, 500 * DGRAM_MS));
        draw_network();
        sim_network.cut = cuts[sim_between(0, sizeof cuts / sizeof *cuts - 1)];
        draw_flow();
    }
    sim_run_for(sim_magnitude(DGRAM_MS, 500 * DGRAM_MS));
    sim_network.cut = NULL;
    sim_settle(TIME_LIMIT);
}

static void draw_bulk_host(uint8_t card_count)
{
    sim_host_config_t config = sim_host_defaults();
    config.card_count = card_count;
    for (unsigned i = 0; i < card_count; i++) {
        config.card[i] = sim_card(DGRAM_FAMILY_IPV4, i);
        config.card[i].megabits = (uint32_t)sim_magnitude(200, 10000);
        config.card[i].buffer_bytes = sim_magnitude(64 * DGRAM_KIB, 2 * DGRAM_MIB);
    }
    config.socket_bytes = sim_magnitude(32 * DGRAM_KIB, 416 * DGRAM_KIB);
    config.poll_delay = sim_magnitude(DGRAM_US, DGRAM_MS);
    sim_host_add(&config);
}

/* Long queues to sound, and sockets far smaller than the path. Nothing may wait for long. */
static void bulk_on_long_paths(void)
{
    sim_network.delay = sim_magnitude(20 * DGRAM_US, 2 * DGRAM_MS);
    sim_network.loss_percent = sim_chance(50) ? (unsigned)sim_between(1, 3) : 0;
    uint8_t card_count = (uint8_t)sim_between(1, 3);
    unsigned hosts = (unsigned)sim_between(2, HOSTS_MAX);
    for (unsigned i = 0; i < hosts; i++) {
        draw_bulk_host(card_count);
    }
    const sim_flow_t *flows[HOSTS_MAX];
    for (unsigned from = 0; from < hosts; from++) {
        flows[from] = sim_flow(&(sim_flow_config_t){.from = from,
                                                    .to = from == 0,
                                                    .messages = (uint32_t)sim_between(10, 200),
                                                    .bytes_max = 128 * DGRAM_KIB,
                                                    .window = (uint32_t)sim_magnitude(0, 64)});
    }
    sim_settle(TIME_LIMIT);
    for (unsigned from = 0; from < hosts; from++) {
        SIM_AT_MOST(flows[from]->longest_gap, DGRAM_SECOND);
        DGRAM_LIST_FOREACH (link, &flows[from]->peer->paths) {
            SIM_CHECK(!dgram_sounding_is_under_way(&dgram_path_of(link)->congestion.sounding));
        }
    }
}

static uint64_t fingerprint_of_a_run(void)
{
    steady_weather();
    return sim_hash(sim_now()) ^ sim_network.packets;
}

static void a_seed_replays_the_same_run(void)
{
    uint64_t first = fingerprint_of_a_run();
    sim_start_over();
    SIM_CHECK(fingerprint_of_a_run() == first);
}

int main(int argc, char **argv)
{
    static const sim_scenario_t scenarios[] = {SIM_SCENARIO(steady_weather, 3000),
                                               SIM_SCENARIO(changing_weather, 1000),
                                               SIM_SCENARIO(bulk_on_long_paths, 200),
                                               SIM_SCENARIO(a_seed_replays_the_same_run, 10),
                                               {0}};
    return sim_main(argc, argv, (const sim_scenario_t *[]){scenarios, NULL});
}
