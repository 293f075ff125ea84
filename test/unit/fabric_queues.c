/* SPDX-License-Identifier: BSD-3-Clause */

/* The rules for queues, credits and completions, against the fake provider. */
#include "test/unit/fabric_support.h"

#include "opal/dgram/fabric/private.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

static const dgram_fabric_config_t small = {
    .provider = "fake",
    .if_include = "127.0.0.1",
    .sd_num = 3,
    .rd_num = 5,
    .prio_sd_num = 2,
    .prio_rd_num = 4,
};

static fake_script_t *open_small(void)
{
    fake_script_t *fake = load_fake();
    open_rails(small);
    return fake;
}

static size_t use_all_credits(dgram_channel_t *channel)
{
    size_t credits = 0;
    for (; credits < RECORD_ENTRIES && dgram_channel_reserve(channel) != NULL; credits++) {
        post(channel, destination_of(channel), 10, 10);
    }
    dgram_channel_flush(channel);
    return credits;
}

static void assert_pools_whole(fake_script_t *fake)
{
    drain(data);
    assert_false(dgram_channel_busy(data));
    assert_int_equal(fake->posted_receives, small.rd_num + small.prio_rd_num);
    fake->hold_sends = 1;
    assert_int_equal(use_all_credits(data), small.sd_num);
    fake->hold_sends = 0;
}

static void assert_one_fault(dgram_fault_origin_t origin, int error)
{
    assert_int_equal(seen.faults, 1);
    assert_int_equal(seen.fault[0].origin, origin);
    assert_int_equal(seen.fault[0].error, error);
}

static void pools_follow_the_lengths_asked_for_not_those_granted(void **state)
{
    (void)state;
    assert_pools_whole(open_small());
}

static void each_cq_is_sized_from_its_own_channel(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    assert_int_equal(fake->cq_sizes[0], 3 + 5);
    assert_int_equal(fake->cq_sizes[1], 2 + 4);
    dgram_fabric_config_t config = small;
    config.cq_num = 100;
    open_rails(config);
    assert_int_equal(fake->cq_sizes[0], 100);
    assert_int_equal(fake->cq_sizes[1], 2 + 4);
}

static void short_queues_are_refused_by_name_and_all_is_released(void **state)
{
    (void)state;
    static const struct {
        fake_script_t script;
        int prio_rd_num;
        const char *words;
    } cases[] = {
        {{.tx_size = 2}, 4, "data channel: the TX queue needs 3 entries, but has only 2"},
        {{.rx_size = 4}, 4, "data channel: the RX queue needs 5 entries, but has only 4"},
        {{.endpoint_rx_size = 4}, 4, "data channel: the RX queue needs 5 entries, but has only 4"},
        {{.cq_size = 7}, 4, "data channel: the CQ needs 8 entries, but has only 7"},
        {{.rx_size = 8}, 9, "priority channel: the RX queue needs 9 entries, but has only 8"},
        {{.cq_size = 8}, 9, "priority channel: the CQ needs 11 entries, but has only 8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fake_script_t *fake = load_fake();
        *fake = cases[i].script;
        dgram_fabric_config_t config = small;
        config.prio_rd_num = cases[i].prio_rd_num;
        assert_int_equal(try_open(config), DGRAM_OPEN_BAD_SETTING);
        assert_contains(why.chars, cases[i].words);
        assert_int_equal(fake->open_objects, 0);
    }
}

static void default_lengths_yield_to_a_smaller_provider(void **state)
{
    (void)state;
    *load_fake() = (fake_script_t){.tx_size = 10, .rx_size = 20};
    open_rails((dgram_fabric_config_t){.provider = "fake"});
    assert_contains(log_lines, "requested TX 10, RX 20, CQ 30");
}

static void parameters_that_cannot_be_met_are_refused(void **state)
{
    (void)state;
    static const struct {
        dgram_fabric_config_t config;
        const char *words;
    } cases[] = {
        {{.sd_num = 3, .rd_num = 5, .cq_num = 7}, "is 7. The data channel's CQ needs at least 8"},
        {{.port_range = 10}, "btl_dgram_port_min does not say"},
        {{.provider = "nonesuch"}, "btl_dgram_provider is \"nonesuch\""},
    };
    (void)load_fake();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(try_open(cases[i].config), DGRAM_OPEN_BAD_SETTING);
        assert_contains(why.chars, cases[i].words);
    }
}

static void verbose_output_gives_requested_and_returned_lengths(void **state)
{
    (void)state;
    *load_fake() = (fake_script_t){.tx_size = 50, .rx_size = 60, .cq_size = 70};
    open_rails(small);
    assert_contains(log_lines, "rail 0 (lo), data channel: at 127.0.0.1:");
    assert_contains(log_lines, "TX 3, RX 5, CQ 8; returned TX 50, RX 60, CQ 70; 3 send credits");
    assert_contains(log_lines, "rail 0 (lo), priority channel: at 127.0.0.1:");
    assert_contains(log_lines, "TX 2, RX 4, CQ 6; returned TX 50, RX 60, CQ 70; 2 send credits");
}

static void a_full_channel_neither_stops_nor_borrows_from_the_other(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    fake->hold_sends = 1;
    assert_int_equal(use_all_credits(data), 3);
    assert_int_equal(use_all_credits(priority), 2);
    assert_null(dgram_channel_reserve(data));
    assert_int_equal(fake->posted_sends, 5);
    assert_true(dgram_channel_busy(priority));
    fake->hold_sends = 0;
    assert_non_null(dgram_channel_reserve(priority));
}

static void collecting_credits_keeps_arrivals_and_the_reserved_buffer(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    fake->hold_sends = 1;
    send_to_self(data, 10, 10);
    uint8_t *buffer = dgram_channel_reserve(data);
    assert_int_equal(seen.arrivals, 0);
    fake->hold_sends = 0;
    drain(data);
    assert_int_equal(seen.arrivals, 1);
    assert_ptr_equal(dgram_channel_reserve(data), buffer);
}

static void a_recycled_operation_starts_clean(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    uint8_t *buffer = dgram_channel_reserve(data);
    fake->send_errors = 1;
    send_to_self(data, 10, 10);
    drain(data);
    assert_contains(seen.line.chars, "scripted");
#ifdef __SANITIZE_ADDRESS__
    assert_true(__asan_address_is_poisoned(buffer));
#endif
    assert_ptr_equal(dgram_channel_reserve(data), buffer);
    fake->send_refusals = 1;
    send_to_self(data, 10, 10);
    drain(data);
    assert_int_equal(seen.faults, 2);
    assert_null(strstr(seen.line.chars, "provider error"));
}

static void posting_receives_again_changes_nothing(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    assert_int_equal(dgram_channel_post_receives(data), 0);
    assert_int_equal(fake->posted_receives, 9);

    *fake = (fake_script_t){.receive_refusals = FAKE_FOREVER,
                            .error = FI_EAGAIN,
                            .posted_receives = fake->posted_receives,
                            .open_objects = fake->open_objects};
    send_to_self(data, 10, 10);
    drain(data);
    assert_int_equal(fake->posted_receives, 8);
    assert_true(dgram_channel_busy(data));
    fake->receive_refusals = 0;
    assert_int_equal(dgram_channel_post_receives(data), 0);
    assert_int_equal(dgram_channel_post_receives(data), 0);
    assert_int_equal(seen.faults, 0);
    assert_pools_whole(fake);
}

static void each_failure_is_passed_up_once_with_its_own_code(void **state)
{
    (void)state;
    static const struct {
        size_t count; /* the offset of a count in the script */
        dgram_fault_origin_t origin;
        int error;
        size_t arrivals;
    } cases[] = {
        {offsetof(fake_script_t, send_errors), DGRAM_FAULT_SEND, FI_EHOSTUNREACH, 0},
        {offsetof(fake_script_t, send_refusals), DGRAM_FAULT_SEND, FI_ENOBUFS, 0},
        {offsetof(fake_script_t, receive_errors), DGRAM_FAULT_RECEIVE, FI_ECRC, 0},
        {offsetof(fake_script_t, receive_errors), DGRAM_FAULT_RECEIVE, FI_ECANCELED, 0},
        {offsetof(fake_script_t, receive_refusals), DGRAM_FAULT_RECEIVE, FI_ENOMEM, 1},
        {offsetof(fake_script_t, cq_errors), DGRAM_FAULT_RECEIVE, FI_EOVERRUN, 1},
        {offsetof(fake_script_t, read_failures), DGRAM_FAULT_CQ_READ, FI_ENODEV, 1},
        {offsetof(fake_script_t, eq_errors), DGRAM_FAULT_EQ, FI_ENETDOWN, 1},
        {offsetof(fake_script_t, eq_read_failures), DGRAM_FAULT_EQ, FI_EINVAL, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fake_script_t *fake = open_small();
        fake->error = cases[i].error;
        *(int *)(void *)((char *)fake + cases[i].count) = 1;
        send_to_self(data, 10, 10);
        assert_true(dgram_channel_busy(data));
        for (int round = 0; round < 3; round++) {
            drain(data);
            dgram_rail_poll_events(rails.rail[0], &recorder);
        }
        assert_one_fault(cases[i].origin, cases[i].error);
        assert_int_equal(seen.fault[0].destination, cases[i].origin == DGRAM_FAULT_SEND
                                                        ? destination_of(data)
                                                        : DGRAM_NO_DESTINATION);
        assert_int_equal(seen.arrivals, cases[i].arrivals);
        assert_pools_whole(fake);
    }
}

static void a_failed_readerr_is_passed_up_and_its_entry_is_not_lost(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    fake->send_errors = 1;
    fake->hold_sends = 1;
    send_to_self(data, 10, 10);
    fake->hold_sends = 0;
    fake->readerr_failures = 1;
    fake->error = FI_EFAULT;
    drain(data);
    assert_one_fault(DGRAM_FAULT_CQ_READERR, FI_EFAULT);
    forget();
    drain(data);
    assert_one_fault(DGRAM_FAULT_SEND, FI_EIO);
    assert_pools_whole(fake);
}

static void eagain_is_no_error_and_keeps_the_send_with_its_credit(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    fake->error = FI_EAGAIN;
    fake->send_refusals = FAKE_FOREVER;
    fake->read_failures = fake->eq_read_failures = 1;
    assert_int_equal(use_all_credits(data), 3);
    drain(data);
    dgram_rail_poll_events(rails.rail[0], &recorder);
    assert_true(dgram_channel_busy(data));
    fake->send_refusals = 0;
    drain(data);
    assert_int_equal(seen.arrivals, 3);
    assert_int_equal(seen.faults, 0);
    assert_int_equal(fake->sends_with_more, 2);
}

static void lasting_errors_never_trap_a_poll(void **state)
{
    (void)state;
    fake_script_t *fake = open_small();
    int *counts[] = {&fake->read_failures, &fake->cq_errors, &fake->eq_errors,
                     &fake->receive_refusals, &fake->send_errors};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        *counts[i] = FAKE_FOREVER;
        send_to_self(data, 10, 10);
        for (int round = 0; round < 3; round++) {
            forget();
            drain(data);
            dgram_rail_poll_events(rails.rail[0], &recorder);
            assert_true(seen.faults > 0 || (round > 0 && counts[i] == &fake->send_errors));
        }
        *counts[i] = 0;
        drain(data);
        drain(data);
    }
    assert_pools_whole(fake);
}

static void a_completion_error_is_one_line_that_names_everything(void **state)
{
    (void)state;
    fake_script_t *fake = load_fake();
    dgram_fabric_config_t config = small;
    config.port_min = 7000;
    open_rails(config);
    fake->send_errors = 1;
    post(data, destination_of(priority), 10, 10);
    drain(data);
    assert_string_equal(seen.line.chars,
                        "rail 0 (lo), data channel: send failed: Input/output error (error 5, "
                        "provider error 4242: scripted failure); local 127.0.0.1:7000, "
                        "remote 127.0.0.1:7001, rank 7 on host h2, device lo");
}

static void packets_pass_with_prefixes_registration_and_opaque_addresses(void **state)
{
    (void)state;
    for (fake_personality_t kind = 0; kind < FAKE_PERSONALITIES; kind++) {
        load_fake()->personality = kind;
        open_rails((dgram_fabric_config_t){.provider = "fake", .sd_num = 2, .rd_num = 2});
        bool opaque = kind == FAKE_EFA || kind == FAKE_VERBS;
        assert_int_equal(dgram_rail_traits(rails.rail[0])->family == DGRAM_FAMILY_OPAQUE, opaque);
        assert_int_equal(dgram_channel_address(data)->length, opaque ? 32 : 16);
        assert_int_equal(dgram_channel_limits(data)->train_packets, 1);
        assert_int_equal(dgram_channel_wait_fd(data), -1);
        const size_t lengths[] = {1, 100, dgram_channel_limits(data)->packet_bytes, 8191, 3};
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            send_to_self(data, lengths[i], lengths[i]);
            drain(data);
            assert_int_equal(seen.arrivals, i + 1);
            assert_int_equal(seen.last.length, lengths[i]);
        }
    }
}

static void the_fake_takes_orders_from_a_file(void **state)
{
    (void)state;
    (void)open_small();
    char path[] = "fake-script-XXXXXX";
    int file = mkstemp(path);
    setenv("DGRAM_FAKE_FILE", path, 1);
    setenv("OMPI_COMM_WORLD_RANK", "1", 1);
    (void)dprintf(file, "error=19 rank=0 eq_errors=forever rank=1 read_failures=1\n");
    drain(data);
    drain(data);
    dgram_rail_poll_events(rails.rail[0], &recorder);
    unsetenv("DGRAM_FAKE_FILE");
    unlink(path);
    close(file);
    assert_one_fault(DGRAM_FAULT_CQ_READ, FI_ENODEV);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        network_test(pools_follow_the_lengths_asked_for_not_those_granted),
        network_test(each_cq_is_sized_from_its_own_channel),
        network_test(short_queues_are_refused_by_name_and_all_is_released),
        network_test(default_lengths_yield_to_a_smaller_provider),
        network_test(parameters_that_cannot_be_met_are_refused),
        network_test(verbose_output_gives_requested_and_returned_lengths),
        network_test(a_full_channel_neither_stops_nor_borrows_from_the_other),
        network_test(collecting_credits_keeps_arrivals_and_the_reserved_buffer),
        network_test(a_recycled_operation_starts_clean),
        network_test(posting_receives_again_changes_nothing),
        network_test(each_failure_is_passed_up_once_with_its_own_code),
        network_test(a_failed_readerr_is_passed_up_and_its_entry_is_not_lost),
        network_test(eagain_is_no_error_and_keeps_the_send_with_its_credit),
        network_test(lasting_errors_never_trap_a_poll),
        network_test(a_completion_error_is_one_line_that_names_everything),
        network_test(packets_pass_with_prefixes_registration_and_opaque_addresses),
        network_test(the_fake_takes_orders_from_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
