/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every poll is a system call that a waiting message may have to sit out. So only the data channels
 * in use are polled at every pass, joined by their priority channels while an ACK is expected. The
 * rest take turns, one every few microseconds.
 */
#include "opal/dgram/transport/pump.h"

#include "opal/dgram/protocol/input.h"
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/output.h"
#include "opal/dgram/transport/diagnosis.h"

#define COLD_INTERVAL (25 * DGRAM_US)
#define COLD_DELAY_MAX (200 * DGRAM_US)
#define RENEW_INTERVAL (20 * DGRAM_MS)
#define PROMPT_WAIT (2 * DGRAM_MS)
#define WRITE_SPELL (40 * DGRAM_US)
#define READ_ROUNDS_MAX 16

/* A caller that tests between pieces of work gains much from a pause that a waiter hardly feels. */
#define LULL_PER_PAUSE 32
#define PAUSE_MAX (2 * DGRAM_US)

/* What is read beyond this would push the rest out of the cache before its delivery. */
#define READ_AHEAD_BYTES (64 * DGRAM_KIB)

#define DATA_PORTS UINT32_C(0x55555555)

static unsigned index_of(dgram_lane_t lane)
{
    return lane.rail * (unsigned)DGRAM_CHANNEL_KINDS + lane.channel;
}

static dgram_transport_t *transport_of(dgram_link_t *link)
{
    return DGRAM_CONTAINER(link, dgram_transport_t, link);
}

static void mark_used(dgram_transport_t *transport, dgram_lane_t lane)
{
    uint32_t data_port = DATA_PORTS & UINT32_C(1) << index_of(lane);
    transport->used |= data_port;
    transport->hot |= data_port;
    transport->used_at = transport->now;
}

static uint8_t *reserve(dgram_link_t *link, dgram_lane_t lane)
{
    dgram_transport_t *transport = transport_of(link);
    uint8_t *buffer = dgram_channel_reserve(transport->port[index_of(lane)].channel);
    if (buffer == NULL) {
        transport->unflushed |= UINT32_C(1) << index_of(lane);
    }
    return buffer;
}

static void post(dgram_link_t *link, dgram_lane_t lane, dgram_destination_t destination,
                 size_t length, size_t packet_bytes)
{
    dgram_transport_t *transport = transport_of(link);
    dgram_channel_post(transport->port[index_of(lane)].channel, destination, length, packet_bytes);
    transport->unflushed |= UINT32_C(1) << index_of(lane);
    mark_used(transport, lane);
}

static dgram_destination_t resolve(dgram_link_t *link, uint8_t rail, const dgram_address_t *address)
{
    return dgram_rail_resolve(transport_of(link)->rails.rail[rail], address);
}

static void paths_changed(dgram_link_t *link, const dgram_peer_t *peer)
{
    dgram_diagnosis_log_paths(transport_of(link), peer);
}

static dgram_time_t arrival_time(const dgram_port_t *port, const dgram_arrival_t *arrival)
{
    const dgram_transport_t *transport = port->transport;
    if (arrival->timestamp != 0) {
        return dgram_min(arrival->timestamp - transport->wall_clock_lead, transport->now);
    }
    return transport->now - port->polled_at <= DGRAM_PUNCTUAL ? transport->now : 0;
}

static void arrived(dgram_channel_listener_t *listener, const dgram_arrival_t *arrival)
{
    dgram_port_t *port = DGRAM_CONTAINER(listener, dgram_port_t, listener);
    dgram_transport_t *transport = port->transport;
    /* A time from before the read, if we lost the core since, would shorten the round trip. */
    dgram_time_t now = dgram_update_time(transport);
    dgram_input(&transport->node, port->lane, arrival, arrival_time(port, arrival), now);
    mark_used(transport, port->lane);
}

static void faulted(dgram_channel_listener_t *listener, const dgram_fault_t *fault)
{
    dgram_port_t *port = DGRAM_CONTAINER(listener, dgram_port_t, listener);
    dgram_diagnosis_take_fault(port->transport, port, fault);
}

void dgram_pump_init(dgram_transport_t *transport)
{
    transport->link = (dgram_link_t){reserve, post, resolve, paths_changed};
    transport->port_count = (unsigned)transport->rails.count * DGRAM_CHANNEL_KINDS;
    transport->hot = 1;
    for (unsigned i = 0; i < transport->port_count; i++) {
        dgram_lane_t lane = {(uint8_t)(i / DGRAM_CHANNEL_KINDS), i % DGRAM_CHANNEL_KINDS};
        transport->port[i] = (dgram_port_t){
            .listener = {arrived, faulted},
            .transport = transport,
            .channel = dgram_rail_channel(transport->rails.rail[lane.rail], lane.channel),
            .lane = lane};
    }
}

static dgram_port_t *take_port(dgram_transport_t *transport, uint32_t *ports)
{
    dgram_port_t *port = &transport->port[__builtin_ctz(*ports)];
    *ports &= *ports - 1;
    return port;
}

static void note_busy(dgram_transport_t *transport, const dgram_port_t *port)
{
    uint32_t bit = UINT32_C(1) << index_of(port->lane);
    transport->busy =
        dgram_channel_busy(port->channel) ? transport->busy | bit : transport->busy & ~bit;
}

/* A port that was left alone for a while is read more than once. */
static size_t poll_port(dgram_transport_t *transport, dgram_port_t *port)
{
    unsigned rounds = transport->now - port->polled_at > COLD_INTERVAL ? READ_ROUNDS_MAX : 1;
    size_t held_enough = transport->node.receive_pool.used_bytes + READ_AHEAD_BYTES;
    size_t total = 0;
    size_t trains = 0;
    do {
        trains = dgram_channel_poll(port->channel, &port->listener);
        total += trains;
    } while (trains > 0 && --rounds > 0 && transport->node.receive_pool.used_bytes < held_enough);
    port->polled_at = transport->now;
    note_busy(transport, port);
    return total;
}

static size_t poll_ports(dgram_transport_t *transport, uint32_t ports)
{
    size_t trains = 0;
    while (ports != 0) {
        trains += poll_port(transport, take_port(transport, &ports));
    }
    return trains;
}

static size_t poll_cold(dgram_transport_t *transport, uint32_t polled)
{
    transport->cold_at = transport->now + COLD_INTERVAL;
    for (unsigned tries = 0; tries < transport->port_count; tries++) {
        transport->next_cold = (transport->next_cold + 1) % transport->port_count;
        if (!(polled & UINT32_C(1) << transport->next_cold)) {
            return poll_port(transport, &transport->port[transport->next_cold]);
        }
    }
    return 0;
}

/* Telling congestion from chance loss takes delays that leave out the wait for a core. */
static void keep_timestamps(dgram_transport_t *transport)
{
    for (unsigned i = 0; transport->wall_clock_lead == 0 && i < transport->port_count; i++) {
        dgram_channel_want_timestamps(transport->port[i].channel);
    }
    transport->wall_clock_lead =
        dgram_read_clock(CLOCK_REALTIME) - dgram_read_clock(CLOCK_MONOTONIC);
}

static void renew(dgram_transport_t *transport)
{
    transport->renew_at = transport->now + RENEW_INTERVAL;
    transport->hot = transport->used != 0 ? transport->used : transport->hot;
    transport->used = 0;
    if (transport->node.loss_seen) {
        keep_timestamps(transport);
    }
    for (size_t rail = 0; rail < transport->rails.count; rail++) {
        dgram_rail_poll_events(transport->rails.rail[rail],
                               &transport->port[rail * DGRAM_CHANNEL_KINDS].listener);
    }
}

static void after_reading(dgram_transport_t *transport)
{
    dgram_liveness_expire(&transport->node, transport->now);
    if (dgram_rma_has_work(&transport->node)) {
        dgram_rma_serve(&transport->rma);
    }
    if (transport->now >= transport->renew_at) {
        renew(transport);
    }
}

/* A blocking send that was held calls progress only to be flushed. */
static dgram_time_t pause_between_polls(const dgram_transport_t *transport)
{
    if (transport->holding != NULL && transport->busy == 0 &&
        dgram_node_has_output(&transport->node)) {
        return COLD_INTERVAL;
    }
    return dgram_min((transport->now - transport->used_at) / LULL_PER_PAUSE, PAUSE_MAX);
}

size_t dgram_pump_read(dgram_transport_t *transport)
{
    dgram_time_t now = transport->now;
    if (now - transport->read_at < pause_between_polls(transport)) {
        return 0;
    }
    transport->read_at = now;
    bool timer_due = now >= dgram_timers_next(&transport->node.timers);
    bool ack_expected = timer_due || now - transport->node.prompted_at < PROMPT_WAIT;
    uint32_t ports = transport->hot | transport->busy | (ack_expected ? transport->hot << 1 : 0);
    size_t trains = poll_ports(transport, ports);
    if (now >= transport->cold_at + (trains > 0 ? COLD_DELAY_MAX : 0)) {
        trains += poll_cold(transport, ports);
    }
    after_reading(transport);
    return trains;
}

size_t dgram_pump_read_all(dgram_transport_t *transport)
{
    size_t trains = poll_ports(transport, (uint32_t)((UINT64_C(1) << transport->port_count) - 1));
    after_reading(transport);
    return trains;
}

static void flush(dgram_transport_t *transport)
{
    while (transport->unflushed != 0) {
        dgram_port_t *port = take_port(transport, &transport->unflushed);
        dgram_channel_flush(port->channel);
        note_busy(transport, port);
    }
}

void dgram_pump_write(dgram_transport_t *transport)
{
    dgram_time_t until = transport->now + WRITE_SPELL;
    bool more = dgram_node_has_output(&transport->node);
    while (more) {
        more = dgram_output(&transport->node, transport->now);
        flush(transport);
        more = more && dgram_update_time(transport) < until;
    }
    if (!dgram_node_has_output(&transport->node)) {
        atomic_store_explicit(&transport->holding, NULL, memory_order_relaxed);
    }
}

static bool fills_a_train(const dgram_transport_t *transport, const dgram_peer_t *peer)
{
    const dgram_path_t *path = peer->favourite;
    if (path == NULL) {
        return false;
    }
    const dgram_channel_limits_t *limits = &transport->node.config.limits[path->local.rail];
    return dgram_peer_backlog(peer) + DGRAM_HEADER_BYTES * limits->train_packets >=
           dgram_min(limits->train_bytes, limits->train_packets * path->mtu.bytes);
}

void dgram_pump_write_peer(dgram_transport_t *transport, dgram_peer_t *peer, bool more_to_come)
{
    dgram_time_t until = 0;
    for (bool more = true; more; flush(transport)) {
        if (more_to_come && !fills_a_train(transport, peer)) {
            atomic_store_explicit(&transport->holding, peer, memory_order_relaxed);
            return;
        }
        dgram_time_t now =
            more_to_come || until != 0 ? dgram_update_time(transport) : transport->now;
        until = until != 0 ? until : now + WRITE_SPELL;
        more = now < until && dgram_output_peer(peer, now);
    }
}
