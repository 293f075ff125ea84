/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/unit/protocol_rig.h"

#include "opal/dgram/protocol/input.h"
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/output.h"

#include <stdlib.h>

#define TRAIN_PACKETS 8
#define OUTPUTS_MAX 100000

static rig_end_t ends[2];

rig_end_t *const rig_sender = &ends[0];
rig_end_t *const rig_receiver = &ends[1];
dgram_time_t rig_now;

static void require(bool claim)
{
    if (!claim) {
        abort();
    }
}

static uint8_t *reserve(dgram_link_t *link, dgram_lane_t lane)
{
    rig_end_t *end = DGRAM_CONTAINER(link, rig_end_t, link);
    return end->credits[lane.channel] > 0 ? end->buffer[lane.channel] : NULL;
}

static void post(dgram_link_t *link, dgram_lane_t lane, dgram_destination_t destination,
                 size_t length, size_t packet_bytes)
{
    rig_end_t *end = DGRAM_CONTAINER(link, rig_end_t, link);
    require(end->credits[lane.channel]-- > 0 && length >= DGRAM_HEADER_BYTES &&
            packet_bytes <= RIG_PACKET_BYTES && length <= TRAIN_PACKETS * packet_bytes);
    for (size_t done = 0; done < length && end->posted < RIG_PACKETS_MAX; done += packet_bytes) {
        rig_packet_t *packet = &end->packet[end->posted++];
        packet->lane = (dgram_lane_t){(uint8_t)destination, lane.channel};
        packet->length = dgram_min(packet_bytes, length - done);
        memcpy(packet->bytes, end->buffer[lane.channel] + done, packet->length);
    }
}

/* An address is the number of a rail. */
static dgram_destination_t resolve(dgram_link_t *link, uint8_t rail, const dgram_address_t *address)
{
    uint8_t rail_count = DGRAM_CONTAINER(link, rig_end_t, link)->node.config.contact.rail_count;
    require(rail < rail_count);
    return address->length == 1 && address->bytes[0] < rail_count ? address->bytes[0]
                                                                  : DGRAM_NO_DESTINATION;
}

static void open_end(uint8_t index, uint8_t rail_count)
{
    static uint8_t data[TRAIN_PACKETS * RIG_PACKET_BYTES];
    static uint8_t priority[512];
    dgram_node_config_t config = {.name = index,
                                  .contact = {.key = 0x1122334455667700U + index},
                                  .peer_timeout = 60 * DGRAM_SECOND,
                                  .connect_timeout = 10 * DGRAM_SECOND};
    for (uint8_t rail = 0; rail < rail_count; rail++) {
        dgram_address_t address = {.length = 1, .bytes = {rail}};
        config.limits[rail] =
            (dgram_channel_limits_t){RIG_PACKET_BYTES, sizeof data, TRAIN_PACKETS, DGRAM_MIB, 768};
        config.contact.rail[config.contact.rail_count++] =
            (dgram_contact_rail_t){.traits = {.family = DGRAM_FAMILY_IPV4,
                                              .ip = {10, rail, 0, index},
                                              .prefix_bits = 24,
                                              .card = rail},
                                   .packet_bytes = RIG_PACKET_BYTES,
                                   .address = {address, address}};
    }
    rig_end_t *end = &ends[index];
    end->link = (dgram_link_t){.reserve = reserve, .post = post, .resolve = resolve};
    end->other = &ends[1 - index];
    end->credits[DGRAM_DATA_CHANNEL] = end->credits[DGRAM_PRIORITY_CHANNEL] = RIG_PLENTY;
    end->buffer[DGRAM_DATA_CHANNEL] = data;
    end->buffer[DGRAM_PRIORITY_CHANNEL] = priority;
    end->posted = 0;
    dgram_node_init(&end->node, &config, &end->link);
}

static void introduce_other(rig_end_t *end)
{
    const dgram_node_config_t *config = &end->other->node.config;
    uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
    size_t length = dgram_contact_write(contact, &config->contact);
    end->peer = dgram_peer_introduce(&end->node, config->name, contact, length, false);
}

void rig_open(uint8_t rail_count)
{
    rig_now = 2 * DGRAM_SECOND;
    open_end(0, rail_count);
    open_end(1, rail_count);
    introduce_other(rig_sender);
    introduce_other(rig_receiver);
}

void rig_close(void)
{
    dgram_peers_destroy(&rig_sender->node);
    dgram_peers_destroy(&rig_receiver->node);
}

void rig_open_connected(void)
{
    rig_open(1);
    rig_queue(rig_sender, 1, NULL);
    rig_queue(rig_receiver, 1, NULL);
    rig_run(50 * DGRAM_MS);
    require(rig_consume(rig_sender) == 1 && rig_consume(rig_receiver) == 1);
    rig_run(0);
}

const uint8_t *rig_pattern(void)
{
    static uint8_t pattern[DGRAM_MESSAGE_MAX_BYTES];
    for (size_t i = sizeof pattern; pattern[0] == 0; i--) {
        pattern[i - 1] = (uint8_t)((i - 1) % 251 + 1);
    }
    return pattern;
}

void rig_queue(rig_end_t *end, size_t length, dgram_send_t *send)
{
    dgram_outgoing_t message = {.body = rig_pattern(), .body_bytes = length};
    dgram_peer_send(end->peer, DGRAM_STREAM_MESSAGES, &message, send);
}

void rig_output(rig_end_t *end)
{
    dgram_liveness_expire(&end->node, rig_now);
    for (unsigned outputs = 0; dgram_output(&end->node, rig_now); outputs++) {
        require(outputs < OUTPUTS_MAX);
    }
}

void rig_input(rig_end_t *end, const rig_packet_t *packet)
{
    static uint8_t bytes[RIG_PACKET_BYTES];
    dgram_arrival_t arrival = {
        .bytes = memcpy(bytes + sizeof bytes - packet->length, packet->bytes, packet->length),
        .length = packet->length,
        .packet_bytes = packet->length};
    dgram_input(&end->node, packet->lane, &arrival, rig_now, rig_now);
}

rig_packet_t rig_take(rig_end_t *end, size_t index)
{
    require(index < end->posted);
    rig_packet_t packet = end->packet[index];
    memmove(&end->packet[index], &end->packet[index + 1], (--end->posted - index) * sizeof packet);
    return packet;
}

void rig_pass(rig_end_t *end)
{
    for (size_t i = 0; i < end->posted; i++) {
        rig_input(end->other, &end->packet[i]);
    }
    end->posted = 0;
}

void rig_run(dgram_time_t duration)
{
    dgram_time_t until = rig_now + duration;
    for (;;) {
        rig_output(rig_sender);
        rig_output(rig_receiver);
        if (rig_sender->posted + rig_receiver->posted > 0) {
            rig_now += DGRAM_US;
            rig_pass(rig_sender);
            rig_pass(rig_receiver);
        } else if (rig_now < until) {
            rig_now = dgram_min(until, dgram_min(dgram_timers_next(&rig_sender->node.timers),
                                                 dgram_timers_next(&rig_receiver->node.timers)));
        } else {
            return;
        }
    }
}

size_t rig_consume(rig_end_t *end)
{
    size_t intact = 0;
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        DGRAM_LIST_FOREACH (link, &end->node.inbox[stream]) {
            dgram_message_t *message = DGRAM_CONTAINER(link, dgram_message_t, link);
            intact += memcmp(message->bytes, rig_pattern(), message->length) == 0;
            dgram_message_release(message);
        }
    }
    return intact;
}

dgram_header_t rig_header(const rig_packet_t *packet)
{
    dgram_reader_t reader = {.next = packet->bytes, .left = packet->length};
    dgram_header_t header;
    require(dgram_header_read(&reader, &header));
    return header;
}
