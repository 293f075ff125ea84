/* SPDX-License-Identifier: BSD-3-Clause */

/* Who is taken for lost and when, who is not, and how hosts part. */
#include "test/sim/scenarios.h"

#define TIMEOUT (16 * DGRAM_SECOND)
#define CONNECT_TIMEOUT (4 * DGRAM_SECOND)
#define PROMPTLY DGRAM_SECOND

static void add_hosts(unsigned count, dgram_time_t timeout)
{
    sim_host_config_t config = sim_host_defaults();
    config.peer_timeout = timeout;
    config.connect_timeout = CONNECT_TIMEOUT;
    config.trains = sim_chance(50);
    sim_hosts_add(count, &config);
}

/* Host 0 is the one that judges, and host 1 the one that is judged. */
static dgram_peer_t *suspect(void)
{
    return sim_peer(sim_host(0), sim_host(1));
}

static void await_suspect(bool awaited)
{
    sim_host(0)->awaits = awaited ? suspect() : NULL;
    sim_host_wake(sim_host(0), sim_now());
}

static bool verdict_reached(void)
{
    return sim_host(0)->lost_at != 0;
}

/* The last sign of life may be a little older than the cut. */
static void expect_loss(dgram_peer_state_t state, dgram_time_t timeout)
{
    sim_host(0)->may_lose_peers = sim_host(1)->may_lose_peers = true;
    dgram_time_t waited = sim_run_until(verdict_reached, timeout + PROMPTLY);
    SIM_AT_MOST(timeout * 3 / 4, waited);
    SIM_CHECK(suspect()->state == state);
    SIM_CHECK(sim_host(0)->node.counters.peers_lost == 1);
}

static bool towards_second_host(const sim_packet_t *packet)
{
    return packet->to.host->index == 1;
}

static bool data_channel(const sim_packet_t *packet)
{
    return packet->from.lane.channel == DGRAM_DATA_CHANNEL;
}

static bool all_but_pings_and_acks(const sim_packet_t *packet)
{
    return packet->length > DGRAM_HEADER_BYTES + DGRAM_ACK_MAX_BYTES;
}

/* A transfer that is under way and far from its end, or else a wait for a message. */
static sim_flow_t *depend_on_suspect(bool sending)
{
    sim_connect(0, 1);
    if (!sending) {
        await_suspect(true);
        sim_run_for(sim_between(0, TIMEOUT));
        return NULL;
    }
    sim_flow_t *flow = sim_bulk(0, 1, 16 * DGRAM_MIB);
    sim_run_for(sim_magnitude(DGRAM_US, DGRAM_MS));
    return flow;
}

static void lose_to(bool (*cut)(const sim_packet_t *packet), bool sending)
{
    add_hosts(2, TIMEOUT);
    const sim_flow_t *flow = depend_on_suspect(sending);
    sim_network.cut = cut;
    expect_loss(DGRAM_PEER_SILENT, TIMEOUT);
    sim_run_until(sim_at_rest, TIMEOUT);
    SIM_CHECK(flow == NULL || (flow->finished == flow->config.messages && flow->dropped > 0));
    SIM_AT_MOST(sim_host(0)->node.send_pool.used_bytes, 0);
}

static void a_cut_loses_the_peer(void)
{
    lose_to(sim_everything, sim_chance(50));
}

static void a_one_way_cut_loses_the_peer(void)
{
    lose_to(sim_chance(50) ? sim_towards_first_host : towards_second_host, sim_chance(50));
}

static void a_cut_of_one_channel_loses_the_peer(void)
{
    lose_to(sim_chance(50) ? data_channel : sim_priority_channel, sim_chance(50));
}

static void answered_pings_do_not_excuse_data_that_never_arrives(void)
{
    lose_to(all_but_pings_and_acks, true);
}

static void an_awaited_peer_is_lost_though_never_contacted(void)
{
    add_hosts(2, TIMEOUT);
    sim_network.cut = sim_everything;
    await_suspect(true);
    expect_loss(DGRAM_PEER_UNREACHABLE, TIMEOUT);
}

static void a_first_send_gives_up_at_the_connect_timeout(void)
{
    add_hosts(2, TIMEOUT);
    sim_network.cut = sim_chance(50) ? sim_towards_first_host : sim_priority_channel;
    const sim_flow_t *flow = sim_small(0, 1, 1);
    expect_loss(DGRAM_PEER_UNREACHABLE, CONNECT_TIMEOUT);
    SIM_CHECK(flow->dropped == 1);
}

static void an_awaited_peer_that_computes_is_not_lost(void)
{
    add_hosts(2, TIMEOUT);
    if (sim_chance(50)) {
        sim_connect(0, 1);
    }
    sim_network.loss_percent = (unsigned)sim_magnitude(0, 30);
    await_suspect(true);
    sim_run_for(3 * TIMEOUT);
    SIM_CHECK(suspect()->state == DGRAM_PEER_OPEN && suspect()->favourite != NULL);
    SIM_AT_MOST(sim_network.packets, 500);
}

static void a_peer_that_nothing_waits_on_is_left_alone(void)
{
    add_hosts(2, TIMEOUT);
    depend_on_suspect(false);
    sim_network.cut = sim_everything;
    sim_run_for(sim_between(0, TIMEOUT / 2));
    await_suspect(false);
    sim_run_until(sim_at_rest, TIMEOUT);
    sim_run_for(3 * TIMEOUT);
    sim_network.cut = NULL;
    await_suspect(true);
    sim_small(0, 1, 1);
    sim_deliver(PROMPTLY);
}

static void zero_credit_is_not_silence(void)
{
    add_hosts(2, TIMEOUT);
    sim_network.loss_percent = (unsigned)sim_magnitude(0, 2);
    sim_host(1)->computes_until = sim_now() + 3 * TIMEOUT;
    const sim_flow_t *flow = sim_bulk(0, 1, 24 * DGRAM_MIB);
    sim_run_for(TIMEOUT);
    uint64_t packets = sim_network.packets;
    sim_flow_t *other = sim_flow(&(sim_flow_config_t){
        .to = 1, .stream = DGRAM_STREAM_ONE_SIDED, .messages = 1, .bytes = 100});
    sim_run_for(TIMEOUT);
    SIM_CHECK(other->delivered == 1 && flow->finished < flow->config.messages);
    SIM_AT_MOST(sim_network.packets - packets, 1000);
    sim_settle(TIMEOUT + 10 * PROMPTLY);
    SIM_AT_MOST(sim_host(1)->node.counters.held_bytes_peak, 20 * DGRAM_MIB);
}

static void suspending_the_whole_job_loses_nobody(void)
{
    add_hosts(2, TIMEOUT);
    depend_on_suspect(sim_chance(50));
    for (unsigned i = 0; i < 2; i++) {
        sim_host(i)->suspended_until = sim_now() + 3 * TIMEOUT + sim_between(0, 2 * DGRAM_SECOND);
    }
    sim_run_for(5 * TIMEOUT);
    await_suspect(false);
    sim_settle(0);
}

static void outlast_blackout(dgram_time_t timeout, dgram_time_t blackout)
{
    add_hosts(2, timeout);
    depend_on_suspect(sim_chance(50));
    sim_network.cut = sim_everything;
    sim_small(1, 0, 10);
    uint64_t packets = sim_network.packets;
    sim_run_for(blackout);
    SIM_AT_MOST(sim_network.packets - packets, 2000 + 50 * blackout / DGRAM_SECOND);
    sim_network.cut = NULL;
    sim_deliver(PROMPTLY);
}

static void a_blackout_of_20_seconds_is_survived(void)
{
    outlast_blackout(sim_host_defaults().peer_timeout, 20 * DGRAM_SECOND);
}

static void with_no_timeout_any_blackout_is_survived(void)
{
    outlast_blackout(DGRAM_NEVER, 600 * DGRAM_SECOND);
}

static void a_peer_that_reappears_is_told(void)
{
    lose_to(sim_everything, sim_chance(50));
    sim_network.cut = NULL;
    sim_network.loss_percent = (unsigned)sim_magnitude(0, 20);
    const sim_flow_t *flow = sim_small(1, 0, 1);
    sim_run_for(PROMPTLY);
    SIM_CHECK(sim_peer(sim_host(1), sim_host(0))->state == DGRAM_PEER_GAVE_US_UP);
    SIM_CHECK(flow->delivered == 0);
    sim_run_until(sim_at_rest, TIMEOUT);
}

static void survivors_keep_talking(void)
{
    add_hosts(3, TIMEOUT);
    depend_on_suspect(true);
    sim_host_exit(sim_host(1));
    const sim_flow_t *flow = sim_flow(
        &(sim_flow_config_t){.to = 2, .messages = 3000, .bytes = 100, .pause = 200 * DGRAM_MS});
    expect_loss(DGRAM_PEER_SILENT, TIMEOUT);
    sim_run_until(sim_at_rest, 10 * TIMEOUT);
    SIM_CHECK(flow->delivered == flow->config.messages);
    SIM_AT_MOST(flow->longest_gap, flow->config.pause + DGRAM_MS);
}

static void close_host(unsigned index)
{
    sim_host(index)->closing = true;
    sim_host_wake(sim_host(index), sim_now());
}

static bool all_exited(void)
{
    bool exited = true;
    for (unsigned i = 0; i < sim_host_count(); i++) {
        exited &= sim_host(i)->exited;
    }
    return exited;
}

/* As after a barrier: all is delivered, but the last ACKs may be lost. */
static dgram_time_t close_after_exchange(void)
{
    const unsigned hosts = 4;
    add_hosts(hosts, TIMEOUT);
    sim_network.loss_percent = 20;
    for (unsigned pair = 0; pair < hosts * hosts; pair++) {
        sim_small(pair / hosts, pair % hosts, pair / hosts != pair % hosts ? 3 : 0);
    }
    sim_deliver(TIMEOUT);
    for (unsigned i = 0; i < hosts; i++) {
        sim_host(i)->may_lose_peers = !sim_network.refuses;
        close_host(i);
        sim_run_for(sim_magnitude(0, 5 * DGRAM_MS));
    }
    return sim_run_until(all_exited, TIMEOUT);
}

static void closing_under_loss_is_prompt(void)
{
    sim_network.refuses = true;
    SIM_AT_MOST(close_after_exchange(), PROMPTLY);
}

/* A host that misses its last ACK and every goodbye can only wait, so that must be rare. */
static void closing_under_loss_is_nearly_always_prompt_with_no_icmp(void)
{
    static unsigned closes;
    static unsigned slow_closes;
    closes++;
    slow_closes += close_after_exchange() > PROMPTLY;
    SIM_AT_MOST(slow_closes, 2 + closes / 200);
}

static bool first_host_exited(void)
{
    return sim_host(0)->exited;
}

static void closing_first_delivers_what_is_queued(void)
{
    add_hosts(2, TIMEOUT);
    sim_network.loss_percent = 20;
    const sim_flow_t *flow = sim_small(0, 1, 5000);
    sim_run_for(0);
    close_host(0);
    sim_run_until(first_host_exited, TIMEOUT);
    SIM_CHECK(flow->delivered == flow->config.messages);
}

static void a_goodbye_is_a_loss_only_if_more_is_wanted(void)
{
    add_hosts(2, TIMEOUT);
    sim_connect(0, 1);
    close_host(1);
    sim_run_for(3 * TIMEOUT);
    SIM_CHECK(suspect()->state == DGRAM_PEER_FINISHED);
    if (sim_chance(50)) {
        sim_small(0, 1, 1);
    } else {
        await_suspect(true);
    }
    expect_loss(DGRAM_PEER_GONE, 0);
}

const sim_scenario_t sim_silence_scenarios[] = {
    SIM_SCENARIO(a_cut_loses_the_peer, 20),
    SIM_SCENARIO(a_one_way_cut_loses_the_peer, 20),
    SIM_SCENARIO(a_cut_of_one_channel_loses_the_peer, 20),
    SIM_SCENARIO(answered_pings_do_not_excuse_data_that_never_arrives, 5),
    SIM_SCENARIO(an_awaited_peer_is_lost_though_never_contacted, 5),
    SIM_SCENARIO(a_first_send_gives_up_at_the_connect_timeout, 10),
    SIM_SCENARIO(an_awaited_peer_that_computes_is_not_lost, 50),
    SIM_SCENARIO(a_peer_that_nothing_waits_on_is_left_alone, 50),
    SIM_SCENARIO(zero_credit_is_not_silence, 5),
    SIM_SCENARIO(suspending_the_whole_job_loses_nobody, 20),
    SIM_SCENARIO(a_blackout_of_20_seconds_is_survived, 20),
    SIM_SCENARIO(with_no_timeout_any_blackout_is_survived, 5),
    SIM_SCENARIO(a_peer_that_reappears_is_told, 20),
    SIM_SCENARIO(survivors_keep_talking, 5),
    SIM_SCENARIO(closing_under_loss_is_prompt, 500),
    SIM_SCENARIO(closing_under_loss_is_nearly_always_prompt_with_no_icmp, 1000),
    SIM_SCENARIO(closing_first_delivers_what_is_queued, 20),
    SIM_SCENARIO(a_goodbye_is_a_loss_only_if_more_is_wanted, 10),
    {0}};
