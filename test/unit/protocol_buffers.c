/* SPDX-License-Identifier: BSD-3-Clause */

/* The limits on how a sender uses its peer's socket, and on what it copies for a long path. */
#include "opal/dgram/protocol/admission.h"
#include "test/unit/protocol_test.h"

#define FRAGMENT_BYTES (256 * DGRAM_KIB)

static dgram_path_t *long_path(void)
{
    dgram_path_t *path = rig_sender->peer->favourite;
    path->rtt = (dgram_rtt_t){.least = DGRAM_MS, .latest = DGRAM_MS, .smoothed = DGRAM_MS};
    path->seen |= DGRAM_SEEN_LENGTH;
    path->congestion.window = 8 * DGRAM_MIB;
    path->socket_bytes = DGRAM_INITIAL_SOCKET_BYTES;
    path->read_steadily = true;
    return path;
}

static size_t admitted(const dgram_path_t *path)
{
    return dgram_admission_bytes(path, &rig_sender->node.config.limits[0], DGRAM_MIB, rig_now);
}

CASE(a_long_path_exceeds_its_share_only_while_the_peer_is_heard)
{
    dgram_path_t *path = long_path();
    path->receipts.newest_at = rig_now;
    assert_true(admitted(path) > path->socket_bytes);
    rig_now += DGRAM_MS;
    assert_true(admitted(path) < path->socket_bytes);
}

CASE(only_a_lone_packet_shows_a_path_to_be_long)
{
    dgram_path_t *path = long_path();
    path->burst_shares = 1;
    dgram_path_sample(path, 200 * DGRAM_US, false, rig_now);
    assert_true(admitted(path) < path->socket_bytes);
    dgram_path_sample(path, 400 * DGRAM_US, true, rig_now);
    assert_true(admitted(path) < path->socket_bytes);
    dgram_path_sample(path, 200 * DGRAM_US, true, rig_now);
    assert_true(admitted(path) > path->socket_bytes);
}

CASE(one_late_packet_is_no_queue)
{
    dgram_path_t *path = long_path();
    path->rtt = (dgram_rtt_t){0};
    dgram_path_sample(path, 10 * DGRAM_US, true, rig_now);
    dgram_path_sample(path, 20 * DGRAM_MS, false, rig_now);
    assert_true(dgram_path_transit(path) <= 10 * DGRAM_US);
}

CASE(a_grant_lapses_after_a_pause)
{
    dgram_path_t *path = long_path();
    path->burst_shares = DGRAM_ACK_SHARES_MAX;
    rig_now += DGRAM_SECOND;
    rig_queue(rig_sender, FRAGMENT_BYTES, NULL);
    rig_output(rig_sender);
    assert_in_range(path->flight.bytes, 1, DGRAM_INITIAL_SOCKET_BYTES);
}

CASE(the_extremes_of_an_ack_neither_stop_a_path_nor_lift_its_window)
{
    dgram_path_t *path = long_path();
    path->congestion.window = FRAGMENT_BYTES;
    path->rtt.least = DGRAM_SECOND;
    path->burst_shares = DGRAM_ACK_SHARES_MAX;
    path->socket_bytes = UINT32_MAX;
    assert_in_range(admitted(path), FRAGMENT_BYTES / 2, FRAGMENT_BYTES);
    path->socket_bytes = 0;
    assert_int_equal(admitted(path), dgram_path_payload_bytes(path));
}

CASE(only_a_few_fragments_are_copied_ahead_of_a_long_path)
{
    unsigned copies = 0;
    (void)long_path();
    for (; dgram_peer_would_copy(rig_sender->peer, DGRAM_STREAM_MESSAGES, FRAGMENT_BYTES);
         copies++) {
        rig_queue(rig_sender, FRAGMENT_BYTES, NULL);
    }
    assert_in_range(copies, 3, 4);
}

CASE(a_hungry_sender_that_falls_silent_is_forgotten)
{
    dgram_senders_t senders = {0};
    dgram_sender_t silent = {0};
    dgram_sender_t other = {0};
    dgram_senders_note(&senders, &silent, true, DGRAM_SECOND);
    dgram_senders_note(&senders, &other, false, DGRAM_SECOND);
    assert_int_equal(dgram_senders_burst_shares(&senders, &silent), 2);
    assert_int_equal(dgram_senders_burst_shares(&senders, &other), 0);
    dgram_senders_note(&senders, &other, false, 2 * DGRAM_SECOND);
    dgram_senders_note(&senders, &other, false, 3 * DGRAM_SECOND);
    assert_int_equal(dgram_senders_burst_shares(&senders, &silent), 0);
    dgram_senders_note(&senders, &silent, true, 3 * DGRAM_SECOND);
    assert_int_equal(dgram_senders_burst_shares(&senders, &silent), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONNECTED(a_long_path_exceeds_its_share_only_while_the_peer_is_heard),
        CONNECTED(only_a_lone_packet_shows_a_path_to_be_long),
        CONNECTED(one_late_packet_is_no_queue),
        CONNECTED(a_grant_lapses_after_a_pause),
        CONNECTED(the_extremes_of_an_ack_neither_stop_a_path_nor_lift_its_window),
        CONNECTED(only_a_few_fragments_are_copied_ahead_of_a_long_path),
        cmocka_unit_test(a_hungry_sender_that_falls_silent_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
