/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The packet parser with its state machine. An input is a script for two real nodes and the network
 * between them. It may forge packets, with the right key too, or alter real ones, which reaches
 * states that forgeries alone would not. Nothing may crash, fail an assertion, spin or leak, and
 * every send must finish.
 */
#include "opal/dgram/protocol/input.h"
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/protocol/output.h"
#include "test/fuzz/script.h"
#include "test/fuzz/target.h"
#include "test/unit/protocol_rig.h"

#include <errno.h>

#define STEPS_MAX 300
#define SENDS_MAX 64
#define TURNS_MAX 8

static uint8_t rail_count;
static dgram_send_t sends[SENDS_MAX];
static size_t send_count;

static dgram_lane_t draw_lane(void)
{
    uint8_t bits = draw();
    return (dgram_lane_t){(uint8_t)(bits / DGRAM_CHANNEL_KINDS % rail_count),
                          bits % DGRAM_CHANNEL_KINDS};
}

/* Forged probes make peers beside the real one. */
static dgram_peer_t *draw_peer(const rig_end_t *end)
{
    return end->node.peers[draw() % end->node.peer_count];
}

static void send_message(rig_end_t *end)
{
    dgram_peer_t *peer = draw_peer(end);
    dgram_outgoing_t message = {.body = rig_pattern(), .body_bytes = draw_magnitude(10)};
    if (dgram_output_is_clear(peer, message.body_bytes, rig_now)) {
        dgram_peer_send(peer, DGRAM_STREAM_MESSAGES, &message, NULL);
        dgram_output_peer(peer, rig_now);
    } else if (send_count < SENDS_MAX) {
        dgram_peer_send(peer, draw() % DGRAM_STREAMS, &message, &sends[send_count++]);
    }
}

static void exchange(rig_end_t *end)
{
    for (unsigned turns = draw() % TURNS_MAX + 1U; turns > 0; turns--, end = end->other) {
        rig_output(end);
        rig_now += 10 * DGRAM_US;
        rig_pass(end);
    }
}

static void lose_packets(rig_end_t *end)
{
    uint8_t pattern = draw();
    size_t kept = 0;
    for (size_t i = 0; i < end->posted; i++) {
        if (pattern >> i % 8 & 1) {
            end->packet[kept++] = end->packet[i];
        }
    }
    end->posted = kept;
}

/* The original stays, so with no changes this duplicates and reorders. */
static void pass_altered_copy(rig_end_t *end)
{
    if (end->posted == 0) {
        return;
    }
    rig_packet_t packet = end->packet[draw() % end->posted];
    for (unsigned changes = draw() % 4U; changes > 0; changes--) {
        size_t at = draw() % packet.length;
        packet.bytes[at] = (uint8_t)(packet.bytes[at] + draw());
    }
    packet.length -= draw() % packet.length;
    rig_input(end->other, &packet);
}

static void forge_train(rig_end_t *end)
{
    dgram_address_t source = {.length = 1, .bytes = {draw()}};
    dgram_arrival_t arrival = {.packet_bytes = draw(), .source = draw() % 2 ? &source : NULL};
    dgram_lane_t lane = draw_lane();
    size_t length = draw_magnitude(2);
    arrival.length = dgram_min(length, script.left);
    arrival.bytes = script.next + script.left - arrival.length;
    script.left -= arrival.length;
    dgram_input(&end->node, lane, &arrival, 0, rig_now);
}

/* Its offset and number lie near those that the receiver expects. */
static void forge_keyed_packet(rig_end_t *end)
{
    rig_packet_t packet = {.lane = draw_lane()};
    dgram_header_t header = {.key = end->node.config.contact.key};
    header.kind = draw() % DGRAM_PACKET_KINDS;
    header.rail = draw() % DGRAM_RAILS_MAX;
    header.flags = draw();
    header.handle = draw();
    header.number = DGRAM_FIRST_PACKET + (uint32_t)draw_magnitude(24);
    header.offset = DGRAM_FIRST_OFFSET + draw_magnitude(40);
    uint8_t *body = dgram_header_write(packet.bytes, &header);
    size_t length = draw();
    dgram_read_bytes(&script, body, length);
    packet.length = DGRAM_HEADER_BYTES + length;
    rig_input(end, &packet);
}

static void pass_time(rig_end_t *end)
{
    rig_now += draw_magnitude(28);
    rig_output(end);
}

static void consume(rig_end_t *end)
{
    (void)rig_consume(end);
}

static void limit_credits(rig_end_t *end)
{
    dgram_channel_kind_t channel = draw_lane().channel;
    end->credits[channel] = draw();
}

static void await(rig_end_t *end)
{
    dgram_liveness_next_round(&end->node);
    dgram_liveness_await(draw_peer(end), rig_now);
}

static void start_closing(rig_end_t *end)
{
    (void)dgram_liveness_close(&end->node, rig_now);
}

static void report_fault(rig_end_t *end)
{
    uint8_t rail = draw_lane().rail;
    dgram_liveness_fault(&end->node, rail, draw() - 1U, ECONNREFUSED, true);
}

static size_t count_finished(const rig_end_t *end)
{
    size_t count = 0;
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        DGRAM_LIST_FOREACH (link, &end->node.finished[stream]) {
            count++;
        }
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const steps[])(rig_end_t * end) = {
        send_message, exchange,           rig_output,  lose_packets, pass_altered_copy,
        forge_train,  forge_keyed_packet, pass_time,   consume,      limit_credits,
        await,        start_closing,      report_fault};
    script = (dgram_reader_t){.next = data, .left = size};
    rail_count = draw() % 2 + 1;
    send_count = 0;
    rig_open(rail_count);
    for (unsigned count = 0; count < STEPS_MAX && script.left > 0; count++) {
        uint8_t choice = draw();
        steps[choice / 2U % (sizeof steps / sizeof *steps)](choice % 2 ? rig_receiver : rig_sender);
    }
    rig_close();
    assert(count_finished(rig_sender) + count_finished(rig_receiver) == send_count);
    return 0;
}
