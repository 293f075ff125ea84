/* SPDX-License-Identifier: BSD-3-Clause */

/* Channels on real sockets: trains, system calls, ICMP, and a kernel that refuses. */
#include "opal/dgram/util/units.h"
#include "test/unit/fabric_support.h"

#include "opal/dgram/fastudp/address.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const families[] = {"127.0.0.1", "::1"};

/* fastudp's data path enters the kernel only through syscall(), which the linker sends here. */
static struct kernel {
    int calls;
    int batch_reads;
    int offloaded;
    int error;
    int failing_sends;
    int passing_messages; /* how many more go out before sends start to fail */
    int offload_error;
    bool no_offload;
} kernel;

long __real_syscall(long number, ...);
long __wrap_syscall(long number, long a, void *b, long c, long d, long e, long f);
int __real_setsockopt(int socket, int level, int name, const void *value, socklen_t length);
int __wrap_setsockopt(int socket, int level, int name, const void *value, socklen_t length);

static long refuse(int error)
{
    errno = error;
    return -1;
}

long __wrap_syscall(long number, long a, void *b, long c, long d, long e, long f)
{
    kernel.calls++;
    kernel.batch_reads += number == SYS_recvmmsg;
    if (number == SYS_sendmmsg && kernel.passing_messages > 0) {
        c = kernel.passing_messages;
        kernel.passing_messages = 0;
    } else if ((number == SYS_sendto || number == SYS_sendmmsg) && kernel.failing_sends > 0) {
        kernel.failing_sends--;
        return refuse(kernel.error);
    }
    if (number == SYS_sendmmsg && ((struct mmsghdr *)b)->msg_hdr.msg_controllen != 0) {
        kernel.offloaded++;
        if (kernel.offload_error != 0) {
            return refuse(kernel.offload_error);
        }
    }
    return __real_syscall(number, a, b, c, d, e, f);
}

int __wrap_setsockopt(int socket, int level, int name, const void *value, socklen_t length)
{
    if (kernel.no_offload && level == IPPROTO_UDP) {
        return (int)refuse(ENOPROTOOPT);
    }
    return __real_setsockopt(socket, level, name, value, length);
}

static void open_on(const char *address)
{
    kernel = (struct kernel){0};
    open_rails((dgram_fabric_config_t){.if_include = address});
}

static void a_train_is_one_post_and_one_arrival(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        open_on(families[i]);
        const dgram_channel_limits_t *limits = dgram_channel_limits(data);
        post(data, destination_of(data), limits->train_bytes, 1400);
        post(data, destination_of(data), limits->train_packets * 100, 100);
        post(data, destination_of(data), limits->packet_bytes, limits->packet_bytes);
        post(data, destination_of(data), 30, 1400);
        drain(data);
        assert_int_equal(seen.faults, 0);
        assert_int_equal(seen.arrivals, 4);
        assert_int_equal(seen.packets, 47 + 64 + 1 + 1);
        assert_int_equal(seen.last.packet_bytes, 30);
        assert_memory_equal(&seen.source, dgram_channel_address(data), sizeof seen.source);
    }
}

static void limits_follow_the_interface(void **state)
{
    (void)state;
    ip("link set lo mtu 1400");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        open_on(families[i]);
        assert_int_equal(dgram_channel_limits(data)->packet_bytes, i == 0 ? 1372 : 1352);
        assert_int_equal(dgram_channel_limits(priority)->packet_bytes, 512);
        assert_int_equal(dgram_channel_limits(priority)->train_packets, 1);
        assert_int_equal(fcntl(dgram_channel_wait_fd(data), F_GETFD), FD_CLOEXEC);
    }
    open_rails((dgram_fabric_config_t){.provider = "udp"});
    assert_int_equal(dgram_channel_limits(data)->packet_bytes, 1372);
}

static void sparse_traffic_costs_one_system_call_a_step_and_one_buffer(void **state)
{
    (void)state;
    open_on("lo");
    dgram_channel_t *channels[] = {data, priority};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        const uint8_t *send_buffer = dgram_channel_reserve(channels[i]);
        const uint8_t *receive_buffer = NULL;
        for (int round = 0; round < 40; round++) {
            assert_true(dgram_channel_may_sleep(channels[i]));
            kernel.calls = 0;
            assert_ptr_equal(dgram_channel_reserve(channels[i]), send_buffer);
            send_to_self(channels[i], 8, 8);
            assert_int_equal(kernel.calls, 1);
            assert_false(dgram_channel_busy(channels[i]));
            assert_true(readable(dgram_channel_wait_fd(channels[i])));
            assert_int_equal(dgram_channel_poll(channels[i], &recorder), 1);
            assert_int_equal(dgram_channel_poll(channels[i], &recorder), 0);
            assert_int_equal(kernel.calls, 3);
            assert_false(readable(dgram_channel_wait_fd(channels[i])));
            assert_true(round == 0 || seen.last.bytes == receive_buffer);
            receive_buffer = seen.last.bytes;
        }
    }
    assert_int_equal(kernel.batch_reads, 0);
}

static void bursts_are_sent_and_read_in_batches(void **state)
{
    (void)state;
    open_on("lo");
    enum {
        POSTS = 48
    }; /* too few for the connected socket, which has reads of its own */
    for (int i = 0; i < POSTS; i++) {
        post(data, destination_of(data), 300, i % 2 == 0 ? 100 : 300);
    }
    dgram_channel_flush(data);
    assert_int_equal(kernel.calls, POSTS / 8);
    kernel.calls = 0;
    drain(data);
    assert_int_equal(seen.packets, 2 * POSTS);
    assert_in_range(kernel.calls, 1, 2 + POSTS / 16 + 1);
}

/* Makes the data channel's socket for its one partner, the priority channel. */
static void talk_to_one_partner(void)
{
    for (int i = 0; i < 100; i++) {
        post(data, destination_of(priority), 10, 10);
        dgram_channel_flush(data);
    }
    drain(priority);
    drain(data);
    assert_int_equal(seen.arrivals, 100);
    forget();
}

static void sleep_would_be_safe(size_t arrivals)
{
    for (int i = 0; !dgram_channel_may_sleep(data) || readable(dgram_channel_wait_fd(data)); i++) {
        assert_true(i < 10);
        drain(data);
    }
    assert_int_equal(seen.arrivals, arrivals);
}

static void the_connected_socket_hides_no_packet_from_a_sleeper(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        open_on(families[i]);
        size_t descriptors = open_descriptors();
        for (int round = 0; round < 2; round++) {
            talk_to_one_partner();
            assert_int_equal(open_descriptors(), descriptors + 1);
            post(priority, destination_of(data), 10, 10);
            dgram_channel_flush(priority);
            assert_false(readable(dgram_channel_wait_fd(data)));
            sleep_would_be_safe(1);
            post(priority, destination_of(data), 10, 10);
            dgram_channel_flush(priority);
            sleep_would_be_safe(2);
            send_to_self(data, 10, 10);
            sleep_would_be_safe(3);
            forget();
        }
    }
}

static dgram_time_t wall_clock(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return dgram_time_of(time);
}

static void arrivals_are_timed_once_asked(void **state)
{
    (void)state;
    open_rails((dgram_fabric_config_t){0});
    dgram_channel_t *channels[] = {data, priority};
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        send_to_self(channels[i], 100, 100);
        drain(channels[i]);
        assert_int_equal(seen.last.timestamp, 0);
        dgram_channel_want_timestamps(channels[i]);
        dgram_time_t before = wall_clock();
        send_to_self(channels[i], 100, 100);
        drain(channels[i]);
        assert_in_range(seen.last.timestamp, before, wall_clock());
    }
}

static void buffers_are_untouched_until_used(void **state)
{
    (void)state;
    open_on("lo");
    send_to_self(data, 8, 8);
    drain(data);
    size_t bytes = (size_t)1 << 20;
    unsigned char resident[256] = {0};
    assert_int_equal(mincore(dgram_channel_reserve(data), bytes, resident), 0);
    int pages = 0;
    for (size_t i = 0; i < COUNT_OF(resident); i++) {
        pages += resident[i] & 1;
    }
    assert_in_range(pages, 1, 3);
}

static void answer(dgram_channel_listener_t *listener, const dgram_arrival_t *arrival)
{
    recorder.arrived(listener, arrival);
    for (int i = 0; i < 3 && seen.arrivals <= 50; i++) {
        send_to_self(data, 20, 20);
    }
}

static void callbacks_may_post(void **state)
{
    (void)state;
    const char *providers[] = {"fastudp", "udp", "fake"};
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        open_rails((dgram_fabric_config_t){.provider = providers[i], .sd_num = 1, .rd_num = 4});
        dgram_channel_listener_t listener = {answer, recorder.faulted};
        send_to_self(data, 20, 20);
        while (dgram_channel_poll(data, &listener) != 0) {
        }
        assert_int_equal(seen.arrivals, 1 + 3 * 50);
        assert_int_equal(seen.damaged + seen.faults, 0);
        assert_false(dgram_channel_busy(data));
    }
}

static void empty_and_oversized_datagrams_arrive_empty(void **state)
{
    (void)state;
    open_on("lo");
    post(data, destination_of(priority), 0, 1);
    post(data, destination_of(priority), 513, 513);
    dgram_channel_flush(data);
    drain(priority);
    assert_int_equal(seen.arrivals, 2);
    assert_int_equal(seen.bytes + seen.faults, 0);
}

static void icmp_errors_name_their_destination_and_cost_no_other_packet(void **state)
{
    (void)state;
    enum {
        BY_READ,
        BY_NEXT_SEND,
        WITHIN_A_BATCH,
        WAYS
    };
    for (size_t i = 0; i < COUNT_OF(families) * WAYS; i++) {
        open_on(families[i / WAYS]);
        if (i % WAYS == BY_READ) {
            send_to_self(data, 10, 10);
        }
        post(data, closed_port(), 10, 10);
        if (i % WAYS != WITHIN_A_BATCH) {
            dgram_channel_flush(data);
        }
        if (i % WAYS != BY_READ) {
            send_to_self(data, 10, 10);
        }
        drain(data);
        assert_int_equal(seen.arrivals, 1);
        assert_int_equal(seen.faults, 1);
        assert_int_equal(seen.fault[0].origin, DGRAM_FAULT_ICMP);
        assert_int_equal(seen.fault[0].error, ECONNREFUSED);
        assert_int_equal(seen.fault[0].destination, closed_port());
        assert_false(readable(dgram_channel_wait_fd(data)) || dgram_channel_busy(data));
    }
}

static void a_storm_of_icmp_errors_costs_no_packet_even_on_a_full_socket(void **state)
{
    (void)state;
    open_rails((dgram_fabric_config_t){.socket_buffer = 1});
    for (int i = 0; i < 100; i++) {
        send_to_self(data, 10, 10);
    }
    for (int i = 0; i < 100; i++) {
        post(data, closed_port(), 10, 10);
        post(data, destination_of(priority), 10, 10);
        dgram_channel_flush(data);
        drain(priority);
    }
    assert_int_equal(seen.arrivals, 100);
    drain(data);
    assert_false(readable(dgram_channel_wait_fd(data)) || dgram_channel_busy(data));
}

static void a_passing_send_failure_costs_only_its_packet(void **state)
{
    (void)state;
    const int errors[] = {ENOBUFS, EPERM, ENETUNREACH};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        open_on("lo");
        kernel.error = errors[i];
        kernel.failing_sends = errors[i] == ENETUNREACH ? 2 : 1;
        post(data, destination_of(priority), 10, 10);
        send_to_self(data, 20, 20);
        drain(data);
        assert_int_equal(seen.bytes, 20);
        assert_int_equal(seen.faults, 1);
        assert_int_equal(seen.fault[0].origin, DGRAM_FAULT_SEND);
        assert_int_equal(seen.fault[0].error, errors[i]);
        assert_int_equal(seen.fault[0].destination, destination_of(priority));
    }
}

static void a_full_send_buffer_delays_but_neither_drops_nor_repeats(void **state)
{
    (void)state;
    kernel = (struct kernel){.no_offload = true};
    open_rails((dgram_fabric_config_t){.sd_num = 1});
    kernel = (struct kernel){.error = EAGAIN, .failing_sends = 1000, .passing_messages = 3};
    send_to_self(data, 950, 100);
    drain(data);
    assert_int_equal(seen.packets, 3);
    assert_true(dgram_channel_busy(data));
    assert_null(dgram_channel_reserve(data));
    kernel.failing_sends = 0;
    drain(data);
    assert_int_equal(seen.bytes, 950);
    assert_int_equal(seen.faults, 0);
    assert_false(dgram_channel_busy(data));
}

static void trains_are_split_when_offload_is_missing_or_fails(void **state)
{
    (void)state;
    const struct kernel cases[] = {
        {.no_offload = true}, {.offload_error = EIO}, {.offload_error = EINVAL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        kernel = cases[i];
        open_rails((dgram_fabric_config_t){0});
        for (int train = 0; train < 3; train++) {
            post(data, destination_of(data), 4950, 100);
        }
        drain(data);
        assert_int_equal(seen.packets, 150);
        assert_int_equal(seen.faults, 0);
        assert_int_equal(kernel.offloaded, cases[i].no_offload ? 0 : 1);
    }
}

static void a_shrunken_mtu_is_a_fault_and_no_reason_to_fragment_or_stop_offload(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        ip("link set lo mtu 9000");
        open_on(families[i]);
        ip("link set lo mtu 1500");
        send_to_self(data, 4000, 4000);
        send_to_self(data, 8000, 4000);
        kernel.offload_error = EINVAL; /* as older kernels answer */
        send_to_self(data, 8000, 4000);
        kernel.offload_error = 0;
        send_to_self(data, 8000, 1000);
        drain(data);
        assert_int_equal(seen.faults, 3);
        for (size_t fault = 0; fault < seen.faults; fault++) {
            assert_int_equal(seen.fault[fault].origin, DGRAM_FAULT_SEND);
            assert_int_equal(seen.fault[fault].error, EMSGSIZE);
        }
        assert_int_equal(seen.arrivals, 1);
        assert_int_equal(seen.packets, 8);
        assert_false(readable(dgram_channel_wait_fd(data)));
    }
}

static void the_stated_room_holds_packets_of_any_size(void **state)
{
    (void)state;
    ip("link set lo mtu 9000");
    const dgram_fabric_config_t configs[] = {{.socket_buffer = 106496},
                                             {.provider = "udp", .rd_num = 1}};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        open_rails(configs[i]);
        const dgram_channel_limits_t *limits = dgram_channel_limits(data);
        assert_true(i != 0 || limits->receive_bytes == 106496);
        for (size_t length = 1; length <= limits->packet_bytes; length += 40 + length / 8) {
            size_t count = limits->receive_bytes / (length + limits->packet_overhead);
            forget();
            for (size_t sent = 0; sent < count; sent++) {
                send_to_self(data, length, length);
            }
            drain(data);
            assert_true(count > 0);
            assert_int_equal(seen.packets, count);
        }
    }
}

static void destinations_count_up_and_keep_their_numbers(void **state)
{
    (void)state;
    open_on("127.0.0.1");
    dgram_rail_t *rail = rails.rail[0];
    const dgram_address_t own = *dgram_channel_address(data);
    dgram_address_t address = own;
    for (uint32_t i = 0; i < 2 * 5000; i++) {
        uint16_t port = htons((uint16_t)(1 + i % 5000));
        memcpy(address.bytes + offsetof(struct sockaddr_in, sin_port), &port, sizeof port);
        assert_int_equal(dgram_rail_resolve(rail, &address), i % 5000);
    }
    dgram_text_t text = {0};
    dgram_rail_describe_destination(rail, 4999, &text);
    assert_string_equal(text.chars, "127.0.0.1:5000");

    dgram_address_t bad[] = {own, own, own, own, {0}};
    bad[0].length = UINT8_MAX;
    bad[1].length--;
    bad[2].bytes[0] = bad[2].bytes[1] = AF_INET6;
    memset(bad[3].bytes + offsetof(struct sockaddr_in, sin_port), 0, sizeof(uint16_t));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(dgram_rail_resolve(rail, &bad[i]), DGRAM_NO_DESTINATION);
        dgram_rail_describe_address(rail, &bad[i], &text);
    }
}

int main(void)
{
    (void)load_fake();
    const struct CMUnitTest tests[] = {
        network_test(a_train_is_one_post_and_one_arrival),
        network_test(limits_follow_the_interface),
        network_test(sparse_traffic_costs_one_system_call_a_step_and_one_buffer),
        network_test(bursts_are_sent_and_read_in_batches),
        network_test(the_connected_socket_hides_no_packet_from_a_sleeper),
        network_test(arrivals_are_timed_once_asked),
        network_test(buffers_are_untouched_until_used),
        network_test(callbacks_may_post),
        network_test(empty_and_oversized_datagrams_arrive_empty),
        network_test(icmp_errors_name_their_destination_and_cost_no_other_packet),
        network_test(a_storm_of_icmp_errors_costs_no_packet_even_on_a_full_socket),
        network_test(a_passing_send_failure_costs_only_its_packet),
        network_test(a_full_send_buffer_delays_but_neither_drops_nor_repeats),
        network_test(trains_are_split_when_offload_is_missing_or_fails),
        network_test(a_shrunken_mtu_is_a_fault_and_no_reason_to_fragment_or_stop_offload),
        network_test(the_stated_room_holds_packets_of_any_size),
        network_test(destinations_count_up_and_keep_their_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
