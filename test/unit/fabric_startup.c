/* SPDX-License-Identifier: BSD-3-Clause */

/* Each allocation and each call of start-up fails in turn: a clear message, and nothing leaks. */
#include "test/unit/fabric_support.h"
#include "test/unit/fallible.h"

static void each_allocation_fails_in_turn(void **state)
{
    (void)state;
    size_t descriptors = open_descriptors();
    held = 0;
    int turn = 1;
    for (;; turn++) {
        calls_to_failure = turn;
        dgram_open_status_t status = try_open((dgram_fabric_config_t){0});
        bool failed = calls_to_failure == 0;
        calls_to_failure = 0;
        dgram_rails_close(&rails);
        assert_int_equal(held, 0);
        assert_int_equal(open_descriptors(), descriptors);
        assert_int_equal(status, failed ? DGRAM_OPEN_UNAVAILABLE : DGRAM_OPEN_OK);
        if (!failed) {
            break;
        }
        assert_contains(why.chars, "Provider fastudp, ");
        assert_contains(why.chars, " failed: Cannot allocate memory.");
    }
    assert_true(turn > 50);
}

static void a_destination_that_cannot_be_stored_can_be_added_later(void **state)
{
    (void)state;
    for (int turn = 1; turn <= 3; turn++) {
        held = 0;
        open_rails((dgram_fabric_config_t){0});
        calls_to_failure = turn;
        assert_int_equal(dgram_rail_resolve(rails.rail[0], dgram_channel_address(data)),
                         DGRAM_NO_DESTINATION);
        assert_int_equal(destination_of(data), 0);
        dgram_rails_close(&rails);
        assert_int_equal(held, 0);
    }
}

static void each_libfabric_call_fails_in_turn(void **state)
{
    (void)state;
    const dgram_fabric_config_t config = {.provider = "fake", .rd_num = 2, .prio_rd_num = 2};
    (void)load_fake();
    open_rails(config);
    dgram_rails_close(&rails);
    size_t descriptors = open_descriptors();
    int turn = 1;
    for (;; turn++) {
        fake_script_t *fake = load_fake();
        *fake = (fake_script_t){.personality = FAKE_USNIC, .failing_call = turn};
        dgram_open_status_t status = try_open(config);
        if (fake->failed_call == NULL) {
            break;
        }
        dgram_text_t words = {0};
        dgram_text_add(&words, ": %s failed: Input/output error.", fake->failed_call);
        assert_int_equal(status, DGRAM_OPEN_UNAVAILABLE);
        assert_contains(why.chars, words.chars);
        assert_int_equal(fake->open_objects, 0);
        assert_int_equal(open_descriptors(), descriptors);
    }
    assert_true(turn > 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        network_test(each_allocation_fails_in_turn),
        network_test(a_destination_that_cannot_be_stored_can_be_added_later),
        network_test(each_libfabric_call_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
