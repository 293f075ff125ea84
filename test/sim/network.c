/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/network.h"

#include "test/sim/host.h"

#include <errno.h>
#include <stdlib.h>

/* Ethernet's, IPv4's and UDP's headers. */
#define FRAMING_BYTES 42

/* As in fastudp's addresses: their length, and where the IP address ends in them. */
enum {
    ADDRESS_BYTES = 28,
    IPV4_END = 8,
    IPV6_END = 24
};

/* A destination packs a host's index with these. */
enum {
    HOST_SHIFT = 8,
    RAIL_SHIFT = 4,
    OBSERVED_BIT = 2,
    CHANNEL_BIT = 1
};

sim_network_t sim_network;

static sim_card_t *card_of(sim_endpoint_t endpoint)
{
    return &endpoint.host->config.card[endpoint.lane.rail];
}

dgram_address_t sim_address_of(sim_endpoint_t endpoint, bool observed)
{
    dgram_address_t address = {.length = ADDRESS_BYTES};
    dgram_destination_t packed = endpoint.host->index << HOST_SHIFT |
                                 (unsigned)endpoint.lane.rail << RAIL_SHIFT |
                                 (observed ? OBSERVED_BIT : 0U) | endpoint.lane.channel;
    memcpy(address.bytes, &packed, sizeof packed);
    bool ipv6 = card_of(endpoint)->traits.family == DGRAM_FAMILY_IPV6;
    address.bytes[(ipv6 ? IPV6_END : IPV4_END) - 1] = 1;
    return address;
}

dgram_destination_t sim_destination_of(const dgram_address_t *address)
{
    dgram_destination_t packed = 0;
    memcpy(&packed, address->bytes, sizeof packed);
    return packed;
}

static dgram_time_t time_on_wire(const sim_card_t *card, size_t length)
{
    return dgram_max((length + FRAMING_BYTES) * 8 * DGRAM_US / card->megabits, 1);
}

static sim_packet_t *packet_of(sim_event_t *event)
{
    return DGRAM_CONTAINER(event, sim_packet_t, event);
}

static void trace(const sim_packet_t *packet, const char *fate)
{
    static const char *const kinds[] = {"data", "ack", "probe", "reply", "goodbye", "reset"};
    dgram_reader_t reader = {.next = packet->bytes, .left = packet->length};
    dgram_header_t header;
    if (sim_network.traced && dgram_header_read(&reader, &header)) {
        sim_note("%u.%u>%u.%u %s %-7s %5zu bytes, flags %02x, number %" PRIu32 ", offset %" PRIu64
                 ": %s",
                 packet->from.host->index, packet->from.lane.rail, packet->to.host->index,
                 packet->to.lane.rail, packet->to.lane.channel ? "prio" : "data",
                 kinds[header.kind], packet->length, header.flags, header.number, header.offset,
                 fate);
    }
}

static void drop(sim_packet_t *packet, const char *why)
{
    trace(packet, why);
    free(packet);
}

static void schedule(sim_packet_t *packet, void (*fire)(sim_event_t *event), dgram_time_t time)
{
    packet->event = SIM_EVENT(fire);
    sim_schedule(&packet->event, time);
}

static void refusal_arrives(sim_event_t *event)
{
    sim_packet_t *packet = packet_of(event);
    sim_host_fault(packet->from, packet->destination, ECONNREFUSED);
    drop(packet, "refused");
}

static void reaches_host(sim_event_t *event)
{
    sim_packet_t *packet = packet_of(event);
    if (!packet->to.host->exited) {
        card_of(packet->to)->bytes_received += packet->length;
        if (sim_host_receive(packet)) {
            trace(packet, "arrives");
        } else {
            sim_network.socket_drops++;
            drop(packet, "socket full");
        }
    } else if (sim_network.refuses && !sim_chance(sim_network.loss_percent)) {
        schedule(packet, refusal_arrives, sim_now() + sim_network.delay);
    } else {
        drop(packet, "nobody there");
    }
}

static void leave_port(sim_packet_t *packet, dgram_time_t time)
{
    if (sim_chance(sim_network.reorder_percent)) {
        time += sim_between(0, sim_network.jitter);
    }
    schedule(packet, reaches_host, time + sim_network.delay);
}

bool sim_port_enqueue(sim_card_t *card, size_t length)
{
    dgram_time_t queue = dgram_excess(card->port_busy_until, sim_now());
    if (queue * card->megabits / (8 * DGRAM_US) + length > card->buffer_bytes) {
        return false;
    }
    card->port_busy_until = sim_now() + queue + time_on_wire(card, length);
    return true;
}

static void reaches_switch(sim_event_t *event)
{
    sim_packet_t *packet = packet_of(event);
    sim_card_t *card = card_of(packet->to);
    if ((sim_network.cut != NULL && sim_network.cut(packet)) ||
        packet->length > card->packet_bytes || sim_chance(sim_network.loss_percent)) {
        drop(packet, "lost");
        return;
    }
    if (!sim_port_enqueue(card, packet->length)) {
        sim_network.port_drops++;
        drop(packet, "port full");
        return;
    }
    if (sim_chance(sim_network.duplicate_percent)) {
        size_t bytes = sizeof *packet + packet->length;
        leave_port(memcpy(sim_allocate(bytes), packet, bytes), card->port_busy_until + 1);
    }
    leave_port(packet, card->port_busy_until);
}

/* As in a kernel, a packet for one of the sender's own addresses never leaves the host. */
static bool loop_back(sim_packet_t *packet)
{
    const dgram_rail_traits_t *wanted = &card_of(packet->to)->traits;
    const sim_host_config_t *sender = &packet->from.host->config;
    for (uint8_t rail = 0; rail < sender->card_count; rail++) {
        if (memcmp(sender->card[rail].traits.ip, wanted->ip, sizeof wanted->ip) == 0) {
            packet->to = (sim_endpoint_t){packet->from.host, {rail, packet->to.lane.channel}};
            return true;
        }
    }
    return false;
}

static bool has_route(const sim_packet_t *packet)
{
    SIM_CHECK(card_of(packet->from)->traits.family == card_of(packet->to)->traits.family);
    return card_of(packet->from)->segment == card_of(packet->to)->segment &&
           (!packet->to.host->config.translated || (packet->destination & OBSERVED_BIT));
}

dgram_time_t sim_network_send(sim_endpoint_t from, dgram_destination_t destination,
                              const uint8_t *bytes, size_t length)
{
    sim_packet_t *packet = sim_allocate(sizeof *packet + length);
    dgram_lane_t lane = {destination >> RAIL_SHIFT & (DGRAM_RAILS_MAX - 1),
                         destination & CHANNEL_BIT};
    *packet = (sim_packet_t){.from = from,
                             .to = {sim_host(destination >> HOST_SHIFT), lane},
                             .destination = destination,
                             .length = length};
    memcpy(packet->bytes, bytes, length);
    SIM_CHECK(lane.channel == from.lane.channel);
    sim_network.packets++;
    sim_card_t *card = card_of(from);
    card->sending_until = dgram_max(card->sending_until, sim_now()) + time_on_wire(card, length);
    if (loop_back(packet) || has_route(packet)) {
        schedule(packet, reaches_switch, card->sending_until);
    } else {
        drop(packet, "no route");
    }
    return card->sending_until;
}
