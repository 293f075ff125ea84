/* SPDX-License-Identifier: BSD-3-Clause */

/* Which addresses and ports become rails. */
#include "test/unit/fabric_support.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* eth0 and eth1 are the two ends of one link. eth2 has no carrier and no known speed. */
static void make_host(void)
{
    ip("link add eth2 type bridge\n"
       "link add eth1 type veth peer name eth0\n"
       "link add down0 type bridge\n"
       "address add 10.2.0.1/16 dev eth2\n"
       "address add 10.0.0.1/24 dev eth0\n"
       "address add 10.0.0.2/24 dev eth0\n"
       "address add 10.9.0.1/25 dev eth0 label eth0:1\n"
       "address add fd00::1/64 dev eth0 nodad\n"
       "address add fe80::1/64 dev eth0 nodad\n"
       "address add 10.1.0.1/24 dev eth1\n"
       "address add fd02::1/64 dev eth2\n"
       "address add 10.3.0.1/24 dev down0\n"
       "link set eth0 up\nlink set eth1 up\nlink set eth2 up");
}

static const char *rail_addresses(dgram_fabric_config_t config)
{
    static dgram_text_t text;
    text = (dgram_text_t){0};
    config.port_min = 7000;
    open_rails(config);
    for (size_t i = 0; i < rails.count; i++) {
        dgram_channel_t *channel = dgram_rail_channel(rails.rail[i], DGRAM_DATA_CHANNEL);
        dgram_rail_describe_address(rails.rail[i], dgram_channel_address(channel), &text);
        text.length -= strlen(":7000");
        assert_string_equal(text.chars + text.length, ":7000");
        dgram_text_add(&text, " ");
    }
    return text.chars;
}

static void each_usable_address_is_a_rail_and_the_rest_are_explained(void **state)
{
    (void)state;
    make_host();
    const char *providers[] = {"udp", NULL};
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        assert_contains(rail_addresses((dgram_fabric_config_t){.provider = providers[i]}),
                        "10.0.0.1 10.9.0.1 10.1.0.1 [fd00::1] ");
    }
    assert_string_equal(rail_addresses((dgram_fabric_config_t){0}),
                        "10.0.0.1 10.9.0.1 10.1.0.1 [fd00::1] 10.2.0.1 127.0.0.1 [::1] ");
    const uint8_t cards[] = {0, 0, 1, 0, 2, 3, 3};
    const uint8_t prefixes[] = {24, 25, 24, 64, 16, 8, 128};
    for (size_t i = 0; i < rails.count; i++) {
        const dgram_rail_traits_t *traits = dgram_rail_traits(rails.rail[i]);
        assert_int_equal(traits->card, cards[i]);
        assert_int_equal(traits->prefix_bits, prefixes[i]);
        assert_int_equal(traits->loopback, i >= 5);
        assert_int_equal(traits->megabits, i < 4 ? 10000 : 0);
    }
    assert_contains(log_lines, "skipping down0 10.3.0.1/24: it is down");
    assert_contains(log_lines, "skipping eth0 fe80::1/64: it is link-local");
    assert_contains(log_lines, "skipping eth0 10.0.0.2/24: its interface already has a rail");
    assert_contains(log_lines, "skipping eth2 fd02::1/64: it cannot be bound");
}

static void lists_are_taken_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        dgram_fabric_config_t config;
        const char *addresses;
    } cases[] = {
        {{.if_include = "eth1"}, "10.1.0.1 "},
        {{.if_include = " eth2 ,\teth1, ib0, "}, "10.1.0.1 10.2.0.1 "},
        {{.if_include = "eth0", .if_exclude = " , "}, "10.0.0.1 10.9.0.1 [fd00::1] "},
        {{.if_include = "eth0:1"}, "10.9.0.1 "},
        {{.if_include = "10.0.0.0/15"}, "10.0.0.1 10.1.0.1 "},
        {{.if_include = "10.0.0.2"}, "10.0.0.2 "},
        {{.if_include = "10.2.7.7/16,FD00::/16,"}, "[fd00::1] 10.2.0.1 "},
        {{.if_exclude = "0.0.0.0/0"}, "[fd00::1] [::1] "},
        {{.if_exclude = "eth0, lo,docker0"}, "10.1.0.1 10.2.0.1 "},
        {{.if_exclude = "127.0.0.1/8,sppp,10.0.0.0/24", .if_parameter_prefix = "btl_tcp"},
         "10.9.0.1 10.1.0.1 10.2.0.1 "},
    };
    make_host();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(rail_addresses(cases[i].config), cases[i].addresses);
    }
}

static void assert_refused(dgram_fabric_config_t config, const char *words)
{
    assert_int_equal(try_open(config), DGRAM_OPEN_BAD_SETTING);
    assert_contains(why.chars, words);
    assert_contains(why.chars, "This host has: lo 127.0.0.1/8, ");
    assert_contains(why.chars, "eth1 10.1.0.1/24");
    assert_contains(why.chars, "down0 10.3.0.1/24 (down)");
}

static void bad_lists_get_the_hosts_interfaces(void **state)
{
    (void)state;
    static const char *const malformed[] = {
        "10.0.0.0/33",
        "10.0.0.0/",
        "10.0.0/24",
        "10.0.0.300",
        "fd00::/129",
        "fd00:::1",
        "eth0 eth1",
        "eth0/24",
        "/8",
        "eth*",
        "10.0.0.0/-1",
        "10.0.0.0/8/%s",
        "an-interface-name-that-is-far-too-long-to-be-the-name-of-any-interface",
    };
    make_host();
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        dgram_text_t list = {0};
        dgram_text_t words = {0};
        dgram_text_add(&list, "eth1, %s ,", malformed[i]);
        dgram_text_add(&words, "btl_dgram_if_exclude has the malformed entry \"%s\"", malformed[i]);
        assert_refused((dgram_fabric_config_t){.if_exclude = list.chars}, words.chars);
    }
    assert_int_equal(
        try_open((dgram_fabric_config_t){.if_include = "eth", .if_parameter_prefix = "btl_tcp"}),
        DGRAM_OPEN_UNAVAILABLE);
    assert_contains(why.chars, "btl_tcp_if_include is \"eth\", which matches no usable interface");
    assert_refused((dgram_fabric_config_t){.if_include = "down0,fe80::/10"}, "matches no usable");
    assert_refused((dgram_fabric_config_t){.if_exclude = "0.0.0.0/0,::/0"}, "leaves no usable");
    assert_refused((dgram_fabric_config_t){.if_include = "eth0", .if_exclude = "lo"},
                   "btl_dgram_if_include and btl_dgram_if_exclude are both set");
}

static void a_host_with_nothing_usable_is_unavailable(void **state)
{
    (void)state;
    make_host();
    assert_int_equal(try_open((dgram_fabric_config_t){.if_include = "fd02::/64"}),
                     DGRAM_OPEN_UNAVAILABLE);
    assert_contains(why.chars, "No address could be bound");
    ip("link set lo down\nlink set eth0 down\nlink set eth1 down\nlink set eth2 down");
    assert_int_equal(try_open((dgram_fabric_config_t){0}), DGRAM_OPEN_UNAVAILABLE);
    assert_contains(why.chars, "has no usable interface");
}

static void only_the_best_rails_are_opened_when_there_are_too_many(void **state)
{
    (void)state;
    dgram_text_t commands = {0};
    dgram_text_add(&commands, "link add eth0 up type bridge");
    for (int i = 0; i < DGRAM_RAILS_MAX + 2; i++) {
        dgram_text_add(&commands, "\naddress add 10.%d.0.1/24 dev eth0", i);
    }
    ip(commands.chars);
    open_rails((dgram_fabric_config_t){0});
    assert_int_equal(rails.count, DGRAM_RAILS_MAX);
    assert_contains(log_lines, "skipping lo 127.0.0.1/8: there are too many better rails");
}

static void too_few_ports_say_how_many_are_needed(void **state)
{
    (void)state;
    const char *providers[] = {"fastudp", "udp"};
    for (size_t i = 0; i < COUNT_OF(providers); i++) {
        dgram_fabric_config_t config = {
            .provider = providers[i], .port_min = 65533, .port_range = 100, .local_ranks = 2};
        dgram_rails_t first;
        assert_int_equal(dgram_rails_open(&config, &first, &(dgram_text_t){0}), DGRAM_OPEN_OK);
        assert_int_equal(try_open(config), DGRAM_OPEN_BAD_SETTING);
        dgram_rails_close(&first);
        assert_contains(why.chars, "ports 65533 to 65535");
        assert_contains(why.chars, "Each rank needs 2 ports, so the 2 ranks on this host need 4.");
    }
}

/* Opens rails at the signal, reports, and keeps its ports until every rank has reported. */
static void race(int ranks, const int start[2], const int report[2], const int finish[2])
{
    char byte = 0;
    close(start[1]);
    close(finish[1]);
    (void)!read(start[0], &byte, 1);
    dgram_fabric_config_t config = {.port_min = 7000, .port_range = 2 * ranks};
    byte = (char)dgram_rails_open(&config, &rails, &why);
    (void)!write(report[1], &byte, 1);
    close(report[1]);
    (void)!read(finish[0], &byte, 1);
    _exit(0);
}

static void ranks_that_race_fit_in_exactly_enough_ports(void **state)
{
    (void)state;
    enum {
        RANKS = 12
    };
    int start[2] = {-1, -1};
    int report[2] = {-1, -1};
    int finish[2] = {-1, -1};
    assert_int_equal(pipe(start) | pipe(report) | pipe(finish), 0);
    for (int rank = 0; rank < RANKS; rank++) {
        if (fork() == 0) {
            race(RANKS, start, report, finish);
        }
    }
    close(report[1]);
    close(start[1]);
    int opened = 0;
    for (char status = 0; read(report[0], &status, 1) == 1;) {
        opened += status == DGRAM_OPEN_OK;
    }
    close(finish[1]);
    while (wait(NULL) > 0) {
    }
    assert_int_equal(opened, RANKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        network_test(each_usable_address_is_a_rail_and_the_rest_are_explained),
        network_test(lists_are_taken_as_people_type_them),
        network_test(bad_lists_get_the_hosts_interfaces),
        network_test(a_host_with_nothing_usable_is_unavailable),
        network_test(only_the_best_rails_are_opened_when_there_are_too_many),
        network_test(too_few_ports_say_how_many_are_needed),
        network_test(ranks_that_race_fit_in_exactly_enough_ports),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
