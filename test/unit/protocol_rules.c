/* SPDX-License-Identifier: BSD-3-Clause */

/* The rules of credits, acknowledgements and recycling, each of which was once a bug elsewhere. */
#include "opal/dgram/protocol/output.h"
#include "test/unit/protocol_test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define BORROWED_BYTES DGRAM_MIB

static void post_small_packets(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        rig_queue(rig_sender, 100, NULL);
        rig_output(rig_sender);
    }
    assert_int_equal(rig_sender->posted, count);
}

static void make_receiver_owe_an_ack(void)
{
    post_small_packets(1);
    rig_pass(rig_sender);
    rig_now += dgram_ack_allowance(0);
}

static void expect_only_an_ack(void)
{
    assert_int_equal(rig_receiver->posted, 1);
    assert_int_equal(rig_header(&rig_receiver->packet[0]).kind, DGRAM_PACKET_ACK);
    assert_int_equal(rig_receiver->packet[0].lane.channel, DGRAM_PRIORITY_CHANNEL);
    rig_pass(rig_receiver);
    assert_false(dgram_peer_has_data(rig_sender->peer));
}

CASE(no_ack_is_posted_without_a_credit_and_it_leaves_once_one_returns)
{
    rig_receiver->credits[DGRAM_PRIORITY_CHANNEL] = 0;
    make_receiver_owe_an_ack();
    rig_output(rig_receiver);
    assert_int_equal(rig_receiver->posted, 0);
    assert_true(rig_receiver->node.counters.acks_deferred > 0);
    assert_true(dgram_node_has_output(&rig_receiver->node));

    rig_receiver->credits[DGRAM_PRIORITY_CHANNEL] = 1;
    rig_output(rig_receiver);
    expect_only_an_ack();
    assert_false(dgram_node_has_output(&rig_receiver->node));
}

CASE(an_ack_that_waits_for_a_credit_keeps_no_timer_due)
{
    rig_receiver->credits[DGRAM_PRIORITY_CHANNEL] = 0;
    make_receiver_owe_an_ack();
    rig_output(rig_receiver);
    assert_true(dgram_timers_next(&rig_receiver->node.timers) > rig_now + DGRAM_MS);
}

CASE(a_full_data_channel_does_not_stop_acks)
{
    rig_receiver->credits[DGRAM_DATA_CHANNEL] = 0;
    rig_queue(rig_receiver, 100, NULL);
    make_receiver_owe_an_ack();
    rig_output(rig_receiver);
    expect_only_an_ack();
}

CASE(a_full_data_channel_borrows_no_priority_credits)
{
    rig_sender->credits[DGRAM_DATA_CHANNEL] = 0;
    rig_queue(rig_sender, 100, NULL);
    rig_output(rig_sender);
    assert_int_equal(rig_sender->posted, 0);
    assert_false(dgram_output_is_clear(rig_sender->peer, 1, rig_now));

    rig_sender->credits[DGRAM_DATA_CHANNEL] = 1;
    rig_sender->credits[DGRAM_PRIORITY_CHANNEL] = 0;
    rig_output(rig_sender);
    rig_pass(rig_sender);
    assert_int_equal(rig_consume(rig_receiver), 1);
}

/* Returns the first of `count` packets. The others arrive, and each is answered with an ACK. */
static rig_packet_t open_a_gap(unsigned count)
{
    post_small_packets(count);
    rig_packet_t missing = rig_take(rig_sender, 0);
    while (rig_sender->posted > 0) {
        rig_packet_t packet = rig_take(rig_sender, 0);
        dgram_header_t header = rig_header(&packet);
        header.flags |= DGRAM_FLAG_ACK_NOW;
        dgram_header_write(packet.bytes, &header);
        rig_input(rig_receiver, &packet);
        rig_output(rig_receiver);
    }
    assert_int_equal(rig_receiver->posted, count - 1);
    return missing;
}

CASE(several_acks_that_report_one_gap_cause_one_fast_retransmit)
{
    const unsigned count = 20;
    rig_packet_t missing = open_a_gap(count);
    while (rig_receiver->posted > 0) {
        rig_packet_t ack = rig_take(rig_receiver, 0);
        for (unsigned copies = 0; copies < 2; copies++) {
            rig_input(rig_sender, &ack);
            rig_output(rig_sender);
        }
    }
    assert_int_equal(rig_sender->node.counters.fast_retransmits, 1);
    assert_int_equal(rig_sender->posted, 1);
    assert_int_equal(rig_header(&rig_sender->packet[0]).offset, rig_header(&missing).offset);
    rig_pass(rig_sender);
    assert_int_equal(rig_consume(rig_receiver), count);
}

CASE(nothing_is_read_for_a_resend_once_an_ack_has_freed_it)
{
    rig_packet_t late = open_a_gap(20);
    rig_pass(rig_receiver);
    assert_true(dgram_peer_backlog(rig_sender->peer) > 0);
    rig_input(rig_receiver, &late);
    rig_output(rig_receiver);
    rig_pass(rig_receiver);
    rig_output(rig_sender);
    assert_int_equal(rig_sender->posted, 0);
    assert_int_equal(rig_sender->node.send_pool.used_bytes, 0);
}

CASE(a_borrowed_body_is_returned_only_once_it_is_acknowledged)
{
    dgram_send_t send;
    const dgram_list_t *finished = &rig_sender->node.finished[DGRAM_STREAM_MESSAGES];
    assert_false(dgram_peer_would_copy(rig_sender->peer, DGRAM_STREAM_MESSAGES, BORROWED_BYTES));
    rig_queue(rig_sender, BORROWED_BYTES, &send);
    while (rig_consume(rig_receiver) == 0) {
        rig_output(rig_receiver);
        rig_pass(rig_receiver);
        rig_output(rig_sender);
        rig_pass(rig_sender);
        assert_true(dgram_list_empty(finished));
        rig_now += 10 * DGRAM_US;
    }
    rig_run(0);
    assert_ptr_equal(finished->next, &send.link);
    assert_false(send.dropped);
    dgram_list_remove(&send.link);
}

CASE(a_borrowed_body_that_was_copied_midway_is_not_read_again)
{
    static uint8_t body[BORROWED_BYTES];
    dgram_send_t send;
    dgram_list_t finished;
    dgram_list_init(&finished);
    memcpy(body, rig_pattern(), sizeof body);
    dgram_peer_send(rig_sender->peer, DGRAM_STREAM_MESSAGES,
                    &(dgram_outgoing_t){.body = body, .body_bytes = sizeof body}, &send);
    rig_queue(rig_sender, 100, NULL);
    rig_output(rig_sender);
    (void)rig_take(rig_sender, 0); /* so that a resend needs the body too */

    assert_true(dgram_outbound_copy_borrowed(&rig_sender->peer->messages.outbound,
                                             &rig_sender->node.send_pool, &finished));
    assert_ptr_equal(finished.next, &send.link);
    assert_false(send.dropped);
    memset(body, 0, sizeof body);
    rig_run(DGRAM_SECOND);
    size_t intact = rig_consume(rig_receiver);
    rig_run(DGRAM_SECOND);
    assert_int_equal(intact + rig_consume(rig_receiver), 2);
}

static void soil(dgram_pool_t *pool)
{
    enum {
        BLOCKS = 64
    };
    for (size_t bytes = 64; bytes <= 8 * DGRAM_KIB; bytes *= 2) {
        void *block[BLOCKS];
        for (unsigned i = 0; i < BLOCKS; i++) {
            block[i] = memset(dgram_pool_get(pool, bytes), 0xa5, bytes);
        }
        for (unsigned i = 0; i < BLOCKS; i++) {
            dgram_pool_put(pool, block[i], bytes);
        }
    }
}

CASE(a_recycled_object_starts_clean)
{
    soil(&rig_sender->node.send_pool);
    soil(&rig_receiver->node.send_pool);
    soil(&rig_receiver->node.receive_pool);
    open_a_gap(20);
    rig_run(DGRAM_SECOND);
    assert_int_equal(rig_consume(rig_receiver), 20);
    assert_int_equal(rig_sender->node.counters.packets_resent, 1);
}

static void cross_both_wraps(void)
{
    rig_queue(rig_sender, 50 * DGRAM_KIB, NULL);
    rig_run(DGRAM_SECOND);
    assert_int_equal(rig_consume(rig_receiver), 1);
    assert_true(rig_sender->peer->favourite->flight.largest_acked < DGRAM_FIRST_PACKET);
    assert_true(rig_sender->peer->messages.outbound.acked >> 48 == 1);
}

static void expect_assertion(void (*violate)(dgram_peer_t *peer))
{
    pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        violate(rig_sender->peer);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

static void send_beyond_the_credit(dgram_peer_t *peer)
{
    dgram_outbound_t *outbound = &peer->messages.outbound;
    outbound->end = outbound->limit + 1;
    dgram_outbound_mark_sent(outbound, outbound->end, peer->node->finished);
}

static void receive_beyond_the_credit(dgram_peer_t *peer)
{
    dgram_inbound_t *inbound = &peer->messages.inbound;
    inbound->received = inbound->granted + 1;
    (void)dgram_inbound_owes_credit(inbound, DGRAM_MIB);
}

static void acknowledge_an_unsent_byte(dgram_peer_t *peer)
{
    dgram_outbound_t *outbound = &peer->messages.outbound;
    dgram_outbound_mark_acked(outbound, &peer->node->send_pool, outbound->sent + 1,
                              peer->node->finished);
}

static void acknowledge_an_unsent_packet(dgram_peer_t *peer)
{
    dgram_flight_t *flight = &peer->favourite->flight;
    dgram_ack_t ack = {.range_count = 1, .range = {{flight->next_number, flight->next_number}}};
    dgram_verdict_t verdict;
    dgram_verdict_init(&verdict);
    dgram_flight_acknowledge(flight, &peer->node->send_pool, &ack, &verdict);
}

static void land_more_than_is_in_flight(dgram_peer_t *peer)
{
    rig_queue(rig_sender, 100, NULL);
    rig_output(rig_sender);
    peer->favourite->flight.bytes--;
    rig_run(DGRAM_SECOND);
}

CASE(credit_and_window_invariants_are_asserted_across_counter_wrap)
{
    for (unsigned side = 0; side < 2; side++) {
        expect_assertion(send_beyond_the_credit);
        expect_assertion(receive_beyond_the_credit);
        expect_assertion(acknowledge_an_unsent_byte);
        expect_assertion(acknowledge_an_unsent_packet);
        expect_assertion(land_more_than_is_in_flight);
        cross_both_wraps();
    }
}

CASE(a_statistics_line_is_bounded_and_terminated)
{
    dgram_counters_t counters;
    memset(&counters, UINT8_MAX, sizeof counters);
    dgram_text_t line = {0};
    dgram_counters_describe(&counters, &line);
    size_t values = 0;
    for (const char *rest = line.chars; (rest = strstr(rest + 1, "=18446744073709551615"));) {
        values++;
    }
    assert_int_equal(values, sizeof counters / sizeof(uint64_t));

    for (unsigned repeats = 0; repeats < 10; repeats++) {
        dgram_counters_describe(&counters, &line);
    }
    assert_int_equal(line.length, sizeof line.chars - 1);
    assert_int_equal(strnlen(line.chars, sizeof line.chars), line.length);
}

/* On most providers a send buffer is no larger than that. */
CASE(no_probe_is_larger_than_its_interface_allows)
{
    const uint16_t packet_bytes = DGRAM_BASE_PACKET_BYTES - 76;
    rig_open(1);
    rig_sender->node.config.contact.rail[0].packet_bytes = packet_bytes;
    rig_queue(rig_sender, 1, NULL);
    rig_output(rig_sender);
    assert_true(rig_sender->posted > 0);
    for (size_t i = 0; i < rig_sender->posted; i++) {
        assert_in_range(rig_sender->packet[i].length, 1, packet_bytes);
    }
    rig_close();
}

static void a_peer_is_told_that_memory_ran_out(void **state)
{
    (void)state;
    dgram_peer_end(rig_sender->peer, DGRAM_PEER_NO_MEMORY);
    rig_output(rig_sender);
    rig_pass(rig_sender);
    assert_int_equal(rig_receiver->peer->state, DGRAM_PEER_HAD_NO_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(no_ack_is_posted_without_a_credit_and_it_leaves_once_one_returns),
        CONNECTED(an_ack_that_waits_for_a_credit_keeps_no_timer_due),
        CONNECTED(a_full_data_channel_does_not_stop_acks),
        CONNECTED(a_full_data_channel_borrows_no_priority_credits),
        CONNECTED(several_acks_that_report_one_gap_cause_one_fast_retransmit),
        CONNECTED(nothing_is_read_for_a_resend_once_an_ack_has_freed_it),
        CONNECTED(a_borrowed_body_is_returned_only_once_it_is_acknowledged),
        CONNECTED(a_borrowed_body_that_was_copied_midway_is_not_read_again),
        CONNECTED(a_recycled_object_starts_clean),
        CONNECTED(credit_and_window_invariants_are_asserted_across_counter_wrap),
        CONNECTED(a_peer_is_told_that_memory_ran_out),
        cmocka_unit_test(no_probe_is_larger_than_its_interface_allows),
        cmocka_unit_test(a_statistics_line_is_bounded_and_terminated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
