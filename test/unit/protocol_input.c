/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets that must be refused, and allocations that fail. The linker wraps the allocators. */
#include "test/unit/protocol_test.h"

#include <search.h>
#include <stdlib.h>

static unsigned allocations;
static unsigned failing_allocation; /* counted from 1; 0 for none */

__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(reallocarray) __real_reallocarray, __wrap_reallocarray;
__typeof__(tsearch) __real_tsearch, __wrap_tsearch;

void *__wrap_malloc(size_t bytes)
{
    return ++allocations == failing_allocation ? NULL : __real_malloc(bytes);
}

void *__wrap_reallocarray(void *block, size_t count, size_t bytes)
{
    return ++allocations == failing_allocation ? NULL : __real_reallocarray(block, count, bytes);
}

void *__wrap_tsearch(const void *key, void **tree, int (*compare)(const void *, const void *))
{
    return ++allocations == failing_allocation ? NULL : __real_tsearch(key, tree, compare);
}

static void expect_dropped(const rig_packet_t *packet)
{
    dgram_node_t *node = &rig_receiver->node;
    uint64_t rejected = node->counters.packets_rejected;
    allocations = 0;
    rig_input(rig_receiver, packet);
    rig_now += 2 * dgram_ack_allowance(0);
    rig_output(rig_receiver);
    assert_int_equal(node->counters.packets_rejected, rejected + 1);
    assert_int_equal(rig_receiver->posted, 0);
    assert_int_equal(allocations + node->send_pool.used_bytes + node->receive_pool.used_bytes, 0);
    assert_int_equal(rig_receiver->peer->state, DGRAM_PEER_OPEN);
}

static rig_packet_t good_data(void)
{
    rig_queue(rig_sender, 100, NULL);
    rig_output(rig_sender);
    return rig_take(rig_sender, 0);
}

static rig_packet_t with_header(rig_packet_t packet, dgram_header_t header)
{
    dgram_header_write(packet.bytes, &header);
    return packet;
}

static dgram_header_t header_of_kind(dgram_packet_kind_t kind)
{
    return (dgram_header_t){.kind = kind, .key = rig_receiver->node.config.contact.key};
}

static rig_packet_t from_a_stranger(dgram_packet_kind_t kind)
{
    rig_packet_t packet = {0};
    dgram_header_t header = header_of_kind(kind);
    dgram_probe_t probe = {.key = 7, .packet_bytes = 1000, .address.length = 1};
    uint8_t *end = dgram_probe_write(dgram_header_write(packet.bytes, &header), &probe);
    packet.length = (size_t)(end - packet.bytes);
    return packet;
}

/* It claims all that the receiver has sent, and `bytes` and `packets` more. */
static rig_packet_t ack_ahead_by(uint64_t bytes, uint32_t packets)
{
    const dgram_peer_t *peer = rig_receiver->peer;
    uint32_t newest = peer->favourite->flight.next_number - 1 + packets;
    dgram_ack_t ack = {
        .range_count = 1,
        .stream = {{peer->messages.outbound.sent}, {peer->one_sided->outbound.sent + bytes}},
        .range = {{newest, newest}}};
    dgram_header_t header = header_of_kind(DGRAM_PACKET_ACK);
    rig_packet_t packet = {.lane.channel = DGRAM_PRIORITY_CHANNEL};
    uint8_t *end = dgram_ack_write(dgram_header_write(packet.bytes, &header), &ack);
    packet.length = (size_t)(end - packet.bytes);
    return packet;
}

static void expect_taken(const rig_packet_t *packet)
{
    uint64_t rejected = rig_receiver->node.counters.packets_rejected;
    rig_input(rig_receiver, packet);
    assert_int_equal(rig_receiver->node.counters.packets_rejected, rejected);
}

static void expect_dropped_below(rig_packet_t packet, size_t length)
{
    const rig_packet_t whole = packet;
    for (packet.length = 0; packet.length < length; packet.length++) {
        expect_dropped(&packet);
    }
    expect_taken(&whole);
}

CASE(empty_and_truncated_data_is_counted_and_dropped)
{
    expect_dropped_below(good_data(), DGRAM_HEADER_BYTES);
}

CASE(truncated_acks_and_probes_are_counted_and_dropped)
{
    /* With its number past the wrap, zeros in place of the missing bytes make a possible ACK. */
    rig_queue(rig_receiver, 50 * DGRAM_KIB, NULL);
    rig_run(DGRAM_SECOND);
    expect_dropped_below(ack_ahead_by(0, 0), ack_ahead_by(0, 0).length);
    rig_packet_t probe = from_a_stranger(DGRAM_PACKET_PROBE);
    expect_dropped_below(probe, probe.length);
}

CASE(random_datagrams_are_counted_and_dropped)
{
    unsigned seed = 1;
    for (unsigned i = 0; i < 2000; i++) {
        rig_packet_t packet = {.lane.channel = i % DGRAM_CHANNEL_KINDS,
                               .length = i % RIG_PACKET_BYTES};
        for (size_t at = 0; at < packet.length; at++) {
            packet.bytes[at] = (uint8_t)rand_r(&seed);
        }
        packet.bytes[0] = DGRAM_WIRE_VERSION;
        expect_dropped(&packet);
    }
}

CASE(an_earlier_jobs_packets_are_counted_and_dropped)
{
    rig_packet_t packet = from_a_stranger(DGRAM_PACKET_PROBE);
    for (dgram_packet_kind_t kind = 0; kind < DGRAM_PACKET_KINDS; kind++) {
        for (unsigned bit = 0; bit < 64; bit++) {
            dgram_header_t header = header_of_kind(kind);
            header.key ^= UINT64_C(1) << bit;
            packet = with_header(packet, header);
            expect_dropped(&packet);
        }
    }
}

CASE(another_wire_version_is_counted_and_dropped)
{
    rig_packet_t packet = good_data();
    for (packet.bytes[0]++; packet.bytes[0] != DGRAM_WIRE_VERSION; packet.bytes[0]++) {
        expect_dropped(&packet);
    }
    expect_taken(&packet);
}

CASE(an_unknown_kind_sender_or_rail_is_dropped_though_the_key_is_right)
{
    rig_packet_t packet = good_data();
    dgram_header_t wrong[] = {rig_header(&packet), rig_header(&packet), rig_header(&packet)};
    wrong[0].kind = DGRAM_PACKET_KINDS;
    wrong[1].handle = rig_receiver->node.peer_count;
    wrong[2].rail = 1;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        rig_packet_t changed = with_header(packet, wrong[i]);
        expect_dropped(&changed);
    }
    packet.lane.channel = DGRAM_PRIORITY_CHANNEL;
    expect_dropped(&packet);
}

CASE(a_reply_to_no_probe_makes_no_peer)
{
    rig_packet_t packet = from_a_stranger(DGRAM_PACKET_PROBE_REPLY);
    expect_dropped(&packet);
}

CASE(an_ack_of_what_was_never_sent_is_dropped)
{
    rig_packet_t packets[] = {ack_ahead_by(1, 0), ack_ahead_by(0, 1), ack_ahead_by(0, 1U << 31)};
    for (size_t i = 0; i < sizeof packets / sizeof *packets; i++) {
        expect_dropped(&packets[i]);
    }
}

CASE(data_beyond_the_credit_is_dropped_and_not_acknowledged)
{
    rig_packet_t packet = good_data();
    dgram_header_t header = rig_header(&packet);
    uint64_t granted = rig_receiver->peer->messages.inbound.granted;
    header.offset = granted - (packet.length - DGRAM_HEADER_BYTES) + 1;
    packet = with_header(packet, header);
    expect_dropped(&packet);
    header.offset--;
    packet = with_header(packet, header);
    expect_taken(&packet);
}

CASE(a_message_longer_than_any_may_be_loses_the_peer)
{
    rig_packet_t packet = good_data();
    dgram_write(packet.bytes + DGRAM_HEADER_BYTES, DGRAM_MESSAGE_MAX_BYTES + 1, 4);
    rig_input(rig_receiver, &packet);
    assert_int_equal(rig_receiver->peer->state, DGRAM_PEER_MALFORMED);
    assert_int_equal(rig_receiver->node.receive_pool.used_bytes, 0);
}

static void transfer_with_gaps(void)
{
    const size_t lengths[] = {10, 20000, DGRAM_MIB};
    const size_t count = sizeof lengths / sizeof *lengths;
    dgram_send_t sends[sizeof lengths / sizeof *lengths];
    for (size_t i = 0; i < count; i++) {
        rig_queue(rig_sender, lengths[i], &sends[i]);
    }
    for (unsigned turn = 0; turn < 4; turn++) {
        rig_output(rig_sender);
        if (rig_sender->posted > 8) {
            (void)rig_take(rig_sender, 4);
        }
        rig_pass(rig_sender);
        rig_output(rig_receiver);
        rig_pass(rig_receiver);
    }
    rig_run(DGRAM_SECOND);
    size_t received = rig_consume(rig_receiver);
    rig_run(100 * DGRAM_SECOND);
    received += rig_consume(rig_receiver);
    assert_true(received == count || rig_sender->peer->state == DGRAM_PEER_NO_MEMORY ||
                rig_receiver->peer->state == DGRAM_PEER_NO_MEMORY);
    size_t finished = 0;
    DGRAM_LIST_FOREACH (link, &rig_sender->node.finished[DGRAM_STREAM_MESSAGES]) {
        dgram_list_remove(link);
        finished++;
    }
    assert_int_equal(finished, count);
}

CASE(each_failed_allocation_is_survived_or_named_as_the_cause)
{
    for (failing_allocation = 1;; failing_allocation++) {
        allocations = 0;
        rig_open(1);
        if (rig_sender->peer != NULL && rig_receiver->peer != NULL) {
            transfer_with_gaps();
        }
        rig_close();
        if (allocations < failing_allocation) {
            break;
        }
    }
    assert_true(failing_allocation > 20);
    failing_allocation = 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(empty_and_truncated_data_is_counted_and_dropped),
        CONNECTED(truncated_acks_and_probes_are_counted_and_dropped),
        CONNECTED(random_datagrams_are_counted_and_dropped),
        CONNECTED(an_earlier_jobs_packets_are_counted_and_dropped),
        CONNECTED(another_wire_version_is_counted_and_dropped),
        CONNECTED(an_unknown_kind_sender_or_rail_is_dropped_though_the_key_is_right),
        CONNECTED(a_reply_to_no_probe_makes_no_peer),
        CONNECTED(an_ack_of_what_was_never_sent_is_dropped),
        CONNECTED(data_beyond_the_credit_is_dropped_and_not_acknowledged),
        CONNECTED(a_message_longer_than_any_may_be_loses_the_peer),
        cmocka_unit_test(each_failed_allocation_is_survived_or_named_as_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
