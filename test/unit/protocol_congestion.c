/* SPDX-License-Identifier: BSD-3-Clause */

/* The corners of the congestion window and of soundings, which whole transfers seldom show. */
#include "opal/dgram/protocol/congestion.h"
#include "test/unit/protocol_test.h"

#define PAYLOAD_BYTES 1448
#define WINDOW_BYTES 8000000
#define ROUTE (20 * DGRAM_US)

static const dgram_rtt_t clear = {.least = ROUTE, .latest = ROUTE, .smoothed = ROUTE};
static const dgram_rtt_t queued = {
    .least = ROUTE, .latest = 10 * DGRAM_MS, .smoothed = 10 * DGRAM_MS};

static void lose_a_packet(dgram_congestion_t *congestion, const dgram_rtt_t *rtt, dgram_time_t now)
{
    dgram_run_t run = {.sent_at = now - rtt->latest, .packets = 1, .length = PAYLOAD_BYTES};
    dgram_congestion_lost(congestion, rtt, &run, now);
}

static dgram_congestion_t after_an_overflow(void)
{
    dgram_congestion_t congestion;
    dgram_congestion_init(&congestion);
    congestion.window = WINDOW_BYTES;
    lose_a_packet(&congestion, &queued, DGRAM_SECOND);
    assert_true(congestion.window < WINDOW_BYTES);
    return congestion;
}

CASE(a_cut_is_undone_only_once)
{
    dgram_congestion_t congestion = after_an_overflow();
    dgram_congestion_undo_loss(&congestion);
    dgram_congestion_undo_loss(&congestion);
    assert_int_equal(congestion.window, WINDOW_BYTES);
}

CASE(a_late_packet_does_not_undo_an_earlier_overflow)
{
    dgram_congestion_t congestion = after_an_overflow();
    uint32_t window = congestion.window;
    lose_a_packet(&congestion, &clear, 2 * DGRAM_SECOND);
    dgram_congestion_undo_loss(&congestion);
    assert_in_range(congestion.window, 0, window);
    assert_false(congestion.slow_start);
}

static uint32_t growth_in_a_round_trip(dgram_congestion_t congestion, dgram_time_t now)
{
    uint32_t window = congestion.window;
    dgram_congestion_acked(&congestion, &queued, window, window, PAYLOAD_BYTES, now);
    return congestion.window - window;
}

CASE(a_new_window_catches_up_until_its_eighth_cut)
{
    dgram_congestion_t congestion = after_an_overflow();
    for (dgram_time_t cuts = 1; cuts < 8; cuts++) {
        dgram_time_t now = (cuts + 1) * DGRAM_SECOND;
        assert_int_equal(growth_in_a_round_trip(congestion, now), congestion.window / 4);
        lose_a_packet(&congestion, &queued, now);
    }
    assert_in_range(growth_in_a_round_trip(congestion, 9 * DGRAM_SECOND), 1, PAYLOAD_BYTES);
}

CASE(a_short_path_is_paced_only_behind_a_long_queue)
{
    dgram_congestion_t congestion = after_an_overflow();
    assert_true(dgram_congestion_burst(&congestion, &clear, PAYLOAD_BYTES, DGRAM_SECOND) >=
                congestion.window);
    assert_in_range(dgram_congestion_burst(&congestion, &queued, PAYLOAD_BYTES, DGRAM_SECOND),
                    PAYLOAD_BYTES, congestion.window / 8);
}

/* A peer that reads late cannot time its ACKs, so nothing then corrects the round trip. */
CASE(a_sounding_that_fails_is_not_repeated_at_once)
{
    dgram_rtt_t falling = queued;
    falling.latest = queued.smoothed / 4;
    dgram_sounding_t sounding = {0};
    dgram_sounding_prompted(&sounding, &falling, PAYLOAD_BYTES, WINDOW_BYTES);
    assert_true(dgram_sounding_is_under_way(&sounding));
    dgram_sounding_drained(&sounding, &falling, false, 0);
    dgram_sounding_drained(&sounding, &falling, false, 0);
    dgram_sounding_prompted(&sounding, &falling, PAYLOAD_BYTES, WINDOW_BYTES);
    assert_false(dgram_sounding_is_under_way(&sounding));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_is_undone_only_once),
        cmocka_unit_test(a_late_packet_does_not_undo_an_earlier_overflow),
        cmocka_unit_test(a_new_window_catches_up_until_its_eighth_cut),
        cmocka_unit_test(a_short_path_is_paced_only_behind_a_long_queue),
        cmocka_unit_test(a_sounding_that_fails_is_not_repeated_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
