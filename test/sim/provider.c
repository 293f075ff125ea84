/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/provider.h"

#include "opal/dgram/protocol/input.h"

#include <stdlib.h>

/* These follow the fabric layer. */
#define TRAIN_BYTES 65507
#define TRAIN_PACKETS 64
#define PRIORITY_PACKET_BYTES 512
#define PACKET_OVERHEAD_BYTES 768
#define MERGE_SPAN (50 * DGRAM_US) /* the kernel joins only what one interrupt brings */

static sim_host_t *host_of(dgram_link_t *link)
{
    return DGRAM_CONTAINER(link, sim_host_t, link);
}

static dgram_channel_limits_t limits_of(const sim_host_t *host, dgram_lane_t lane)
{
    bool data = lane.channel == DGRAM_DATA_CHANNEL;
    bool trains = data && host->config.trains;
    size_t packet_bytes = data ? host->config.card[lane.rail].packet_bytes : PRIORITY_PACKET_BYTES;
    return (dgram_channel_limits_t){.packet_bytes = packet_bytes,
                                    .train_bytes = trains ? TRAIN_BYTES : packet_bytes,
                                    .train_packets = trains ? TRAIN_PACKETS : 1,
                                    .receive_bytes = host->config.socket_bytes,
                                    .packet_overhead = PACKET_OVERHEAD_BYTES};
}

static uint8_t *reserve(dgram_link_t *link, dgram_lane_t lane)
{
    sim_host_t *host = host_of(link);
    SIM_CHECK(lane.rail < host->config.card_count);
    sim_channel_t *channel = &host->channel[lane.rail][lane.channel];
    dgram_time_t returns_at = channel->credit_returns_at[channel->next_credit];
    channel->reserved = returns_at <= sim_now();
    if (!channel->reserved) {
        host->credit_at = dgram_min(host->credit_at, returns_at);
        return NULL;
    }
    return channel->buffer;
}

static void post(dgram_link_t *link, dgram_lane_t lane, dgram_destination_t destination,
                 size_t length, size_t packet_bytes)
{
    sim_host_t *host = host_of(link);
    sim_channel_t *channel = &host->channel[lane.rail][lane.channel];
    dgram_channel_limits_t limits = limits_of(host, lane);
    SIM_CHECK(channel->reserved && length >= DGRAM_HEADER_BYTES);
    SIM_AT_MOST(packet_bytes, limits.packet_bytes);
    SIM_AT_MOST(length, dgram_min(limits.train_bytes, packet_bytes * limits.train_packets));
    dgram_time_t left_at = 0;
    for (size_t done = 0; done < length; done += packet_bytes) {
        left_at = sim_network_send((sim_endpoint_t){host, lane}, destination,
                                   channel->buffer + done, dgram_min(packet_bytes, length - done));
    }
    channel->reserved = false;
    channel->credit_returns_at[channel->next_credit] = left_at + host->config.completion_delay;
    channel->next_credit =
        (uint8_t)((channel->next_credit + 1) % host->config.credits[lane.channel]);
    host->deeds++;
}

static dgram_destination_t resolve(dgram_link_t *link, uint8_t rail, const dgram_address_t *address)
{
    SIM_CHECK(rail < host_of(link)->config.card_count);
    return sim_destination_of(address);
}

static unsigned lane_count(const sim_host_t *host)
{
    return host->config.card_count * (unsigned)DGRAM_CHANNEL_KINDS;
}

static dgram_lane_t lane_at(unsigned index)
{
    return (dgram_lane_t){(uint8_t)(index / DGRAM_CHANNEL_KINDS), index % DGRAM_CHANNEL_KINDS};
}

void sim_provider_open(sim_host_t *host, dgram_node_config_t *config)
{
    host->link = (dgram_link_t){.reserve = reserve, .post = post, .resolve = resolve};
    config->contact.rail_count = host->config.card_count;
    for (unsigned i = 0; i < lane_count(host); i++) {
        dgram_lane_t lane = lane_at(i);
        sim_channel_t *channel = &host->channel[lane.rail][lane.channel];
        channel->buffer = sim_allocate(limits_of(host, lane).train_bytes);
        dgram_list_init(&channel->socket);
        dgram_contact_rail_t *rail = &config->contact.rail[lane.rail];
        rail->address[lane.channel] = sim_address_of((sim_endpoint_t){host, lane}, false);
        if (lane.channel == DGRAM_DATA_CHANNEL) {
            config->limits[lane.rail] = limits_of(host, lane);
            rail->traits = host->config.card[lane.rail].traits;
            rail->packet_bytes = host->config.card[lane.rail].packet_bytes;
        }
    }
}

static sim_packet_t *packet_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, sim_packet_t, link);
}

void sim_provider_close(sim_host_t *host)
{
    for (unsigned i = 0; i < lane_count(host); i++) {
        sim_channel_t *channel = &host->channel[lane_at(i).rail][lane_at(i).channel];
        DGRAM_LIST_FOREACH (link, &channel->socket) {
            free(packet_of(link));
        }
        free(channel->buffer);
    }
}

bool sim_host_receive(sim_packet_t *packet)
{
    sim_host_t *host = packet->to.host;
    sim_channel_t *channel = &host->channel[packet->to.lane.rail][packet->to.lane.channel];
    size_t used_bytes = channel->socket_used_bytes + packet->length + PACKET_OVERHEAD_BYTES;
    if (channel->socket_used_bytes > 0 && used_bytes > host->config.socket_bytes) {
        return false;
    }
    if (channel->socket_used_bytes == 0) {
        sim_host_wake(host, sim_now());
    }
    channel->socket_used_bytes = used_bytes;
    packet->arrived_at = sim_now();
    dgram_list_append(&channel->socket, &packet->link);
    return true;
}

/* As UDP_GRO does, joins packets of one size from one source, and a shorter one at the end. */
static bool extends(const dgram_arrival_t *train, sim_endpoint_t from, const sim_packet_t *packet)
{
    return packet->from.host == from.host && packet->from.lane.rail == from.lane.rail &&
           train->length % train->packet_bytes == 0 && packet->length <= train->packet_bytes &&
           train->length + packet->length <=
               limits_of(packet->to.host, packet->to.lane).train_bytes;
}

static void read_train(sim_host_t *host, dgram_lane_t lane, dgram_list_t *socket)
{
    static uint8_t bytes[TRAIN_BYTES];
    const sim_packet_t first = *packet_of(socket->next);
    dgram_address_t source = sim_address_of(first.from, true);
    dgram_arrival_t train = {.bytes = bytes,
                             .packet_bytes = first.length,
                             .source = host->config.hides_source ? NULL : &source};
    DGRAM_LIST_FOREACH (link, socket) {
        sim_packet_t *packet = packet_of(link);
        bool together = host->config.trains && packet->arrived_at - first.arrived_at <= MERGE_SPAN;
        if (train.length > 0 && !(together && extends(&train, first.from, packet))) {
            break;
        }
        memcpy(bytes + train.length, packet->bytes, packet->length);
        train.length += packet->length;
        dgram_list_remove(link);
        free(packet);
    }
    dgram_input(&host->node, lane, &train,
                host->node.loss_seen || sim_now() - first.arrived_at <= DGRAM_PUNCTUAL
                    ? first.arrived_at
                    : 0,
                sim_now());
    host->deeds++;
}

void sim_provider_read(sim_host_t *host)
{
    for (unsigned i = 0; i < lane_count(host); i++) {
        sim_channel_t *channel = &host->channel[lane_at(i).rail][lane_at(i).channel];
        while (!dgram_list_empty(&channel->socket)) {
            read_train(host, lane_at(i), &channel->socket);
        }
        channel->socket_used_bytes = 0;
    }
}
