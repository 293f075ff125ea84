/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/host.h"

#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/output.h"
#include "test/sim/provider.h"
#include "test/sim/traffic.h"

#include <stdlib.h>

#define HOSTS_MAX 8192
#define AWAIT_INTERVAL (100 * DGRAM_MS)

/* A timer is never put off, so each peer's may fire for nothing, but not over and over. */
#define IDLE_TURNS_MAX(host) (32 + 8 * (uint64_t)(host)->node.peer_count)

static sim_host_t *hosts[HOSTS_MAX];
static unsigned host_count;
static sim_host_t *polling_host;

sim_card_t sim_card(dgram_family_t family, unsigned segment)
{
    bool ipv6 = family == DGRAM_FAMILY_IPV6;
    return (sim_card_t){.traits = {.family = family,
                                   .ip = {ipv6 ? 0xfd : 10, (uint8_t)segment},
                                   .prefix_bits = 16,
                                   .card = segment % DGRAM_RAILS_MAX},
                        .segment = segment,
                        .megabits = 10000,
                        .packet_bytes = ipv6 ? 1452 : 1472,
                        .buffer_bytes = DGRAM_MIB};
}

sim_host_config_t sim_host_defaults(void)
{
    return (sim_host_config_t){.card_count = 1,
                               .card = {sim_card(DGRAM_FAMILY_IPV4, 0)},
                               .trains = true,
                               .credits = {8, 16},
                               .socket_bytes = 4 * DGRAM_MIB,
                               .poll_delay = 2 * DGRAM_US,
                               .peer_timeout = 60 * DGRAM_SECOND,
                               .connect_timeout = 10 * DGRAM_SECOND};
}

void sim_host_wake(sim_host_t *host, dgram_time_t time)
{
    if (time != DGRAM_NEVER) {
        time = dgram_max(dgram_max(time, sim_now()), host->suspended_until);
        sim_schedule(&host->poll, time + sim_between(1, host->config.poll_delay));
    }
}

static void take_losses(sim_host_t *host)
{
    DGRAM_LIST_FOREACH (link, &host->node.lost) {
        const dgram_peer_t *peer = DGRAM_CONTAINER(link, dgram_peer_t, lost_link);
        if (!host->may_lose_peers) {
            sim_note("host %u lost host %" PRIu64 ", in state %d", host->index, peer->name,
                     peer->state);
        }
        SIM_CHECK(host->may_lose_peers);
        host->lost_at = sim_now();
        dgram_list_remove(link);
    }
}

static void await(sim_host_t *host)
{
    if (sim_now() >= host->tick_at) {
        host->tick_at = sim_now() + AWAIT_INTERVAL;
        dgram_liveness_next_round(&host->node);
        if (host->awaits != NULL) {
            dgram_liveness_await(host->awaits, sim_now());
            host->deeds++;
        }
    }
    if (host->awaits != NULL && !dgram_peer_lost(host->awaits)) {
        sim_host_wake(host, host->tick_at);
    }
}

static void write_all(sim_host_t *host)
{
    unsigned idle_calls = 0;
    host->credit_at = DGRAM_NEVER;
    for (uint64_t deeds = host->deeds; dgram_output(&host->node, sim_now()); deeds = host->deeds) {
        idle_calls = host->deeds == deeds ? idle_calls + 1 : 0;
        SIM_AT_MOST(idle_calls, IDLE_TURNS_MAX(host));
    }
    if (dgram_node_has_output(&host->node)) {
        SIM_CHECK(host->credit_at != DGRAM_NEVER && "what is left waits for a credit");
        sim_host_wake(host, host->credit_at);
    }
}

static void poll(sim_event_t *event)
{
    sim_host_t *host = DGRAM_CONTAINER(event, sim_host_t, poll);
    if (host->exited) {
        return;
    }
    if (sim_now() < host->suspended_until) {
        sim_host_wake(host, sim_now());
        return;
    }
    uint64_t deeds_before = host->deeds;
    host->polls++;
    polling_host = host;
    sim_provider_read(host);
    dgram_liveness_expire(&host->node, sim_now());
    sim_traffic_consume(host);
    await(host);
    bool drained = host->closing && dgram_liveness_close(&host->node, sim_now());
    write_all(host);
    polling_host = NULL;
    sim_traffic_finish(host);
    take_losses(host);
    host->idle_polls = host->deeds == deeds_before ? host->idle_polls + 1 : 0;
    SIM_AT_MOST(host->idle_polls, IDLE_TURNS_MAX(host));
    sim_host_wake(host, dgram_timers_next(&host->node.timers));
    if (drained && !dgram_node_has_output(&host->node)) {
        sim_host_exit(host);
    }
}

static void number_card(dgram_rail_traits_t *traits, unsigned number)
{
    uint8_t *end = &traits->ip[traits->family == DGRAM_FAMILY_IPV6 ? 14 : 2];
    if (end[0] == 0 && end[1] == 0) {
        dgram_write(end, number, 2);
    }
}

sim_host_t *sim_host_add(const sim_host_config_t *config)
{
    SIM_CHECK(host_count < HOSTS_MAX);
    sim_host_t *host = hosts[host_count] = sim_allocate(sizeof *host);
    *host = (sim_host_t){.index = host_count++, .config = *config, .poll = SIM_EVENT(poll)};
    for (unsigned i = 0; i < config->card_count; i++) {
        number_card(&host->config.card[i].traits, host_count);
    }
    dgram_node_config_t node_config = {.name = host->index,
                                       .contact.key = sim_between(1, UINT64_MAX),
                                       .peer_timeout = config->peer_timeout,
                                       .connect_timeout = config->connect_timeout};
    sim_provider_open(host, &node_config);
    dgram_node_init(&host->node, &node_config, &host->link);
    return host;
}

void sim_hosts_add(unsigned count, const sim_host_config_t *config)
{
    for (unsigned i = 0; i < count; i++) {
        sim_host_add(config);
    }
}

sim_host_t *sim_host(unsigned index)
{
    SIM_CHECK(index < host_count);
    return hosts[index];
}

unsigned sim_host_count(void)
{
    return host_count;
}

sim_host_t *sim_polling_host(void)
{
    return polling_host;
}

dgram_peer_t *sim_peer(sim_host_t *host, const sim_host_t *other)
{
    uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
    size_t length = dgram_contact_write(contact, &other->node.config.contact);
    dgram_peer_t *peer =
        dgram_peer_introduce(&host->node, other->index, contact, length, host == other);
    SIM_CHECK(peer != NULL);
    return peer;
}

void sim_host_fault(sim_endpoint_t endpoint, dgram_destination_t destination, int error)
{
    if (!endpoint.host->exited) {
        dgram_liveness_fault(&endpoint.host->node, endpoint.lane.rail, destination, error, true);
        sim_host_wake(endpoint.host, sim_now());
    }
}

void sim_host_exit(sim_host_t *host)
{
    if (!host->exited) {
        host->exited = true;
        dgram_peers_destroy(&host->node);
        sim_traffic_finish(host);
        sim_provider_close(host);
    }
}

void sim_hosts_free(void)
{
    while (host_count > 0) {
        free(hosts[--host_count]);
    }
}
