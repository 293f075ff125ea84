/* SPDX-License-Identifier: BSD-3-Clause */

/* dgram-check's reports, on clusters too large for the lab. */
#include "ompi/tools/dgram-check/report.h"
#include "opal/dgram/transport/survey.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define HOSTS 500

static check_cluster_t cluster;
static check_problems_t problems;
static char *report;

static check_link_t *link_of(size_t from, size_t to)
{
    return &cluster.links[from * cluster.host_count + to];
}

static void make_cluster(size_t hosts)
{
    cluster = (check_cluster_t){hosts, check_allocate(hosts, sizeof(check_host_t)),
                                check_allocate(hosts * hosts, sizeof(check_link_t))};
    for (size_t from = 0; from < hosts; from++) {
        check_host_t *host = &cluster.hosts[from];
        *host = (check_host_t){.rail_count = 1, .rail = {{"eth0", "10.0.0.1", 28, false, false}}};
        (void)snprintf(host->name, sizeof host->name, "node%zu", from);
        for (size_t to = 0; to < hosts; to++) {
            *link_of(from, to) = (check_link_t){.outcome = from == to ? CHECK_SKIPPED : CHECK_WORKS,
                                                .paths = 1,
                                                .packet_bytes = 1472,
                                                .packet_ceiling_bytes = 1472,
                                                .round_trip_us = 20,
                                                .megabytes_per_second = 1100};
        }
    }
}

static void make_report(bool json)
{
    size_t length = 0;
    FILE *out = open_memstream(&report, &length);
    check_problems_find(&cluster, &problems);
    if (json) {
        check_report_json(out, &cluster, &problems);
    } else {
        check_report_text(out, &cluster, &problems, false);
    }
    assert_int_equal(fclose(out), 0);
}

static int free_all(void **state)
{
    (void)state;
    free(cluster.hosts);
    free(cluster.links);
    free(report);
    return 0;
}

static void assert_reported(const char *words)
{
    if (strstr(report, words) == NULL) {
        fail_msg("\"%s\" is not in:\n%s", words, report);
    }
}

static void a_large_cluster_fits_a_screen_and_its_culprits_are_named(void **state)
{
    (void)state;
    make_cluster(HOSTS);
    for (size_t other = 0; other < HOSTS; other++) {
        cluster.hosts[other].buffer_asked_bytes = DGRAM_MIB;
        if (other != 321) {
            *link_of(other, 321) =
                (check_link_t){.outcome = CHECK_BLOCKED, .obstacle = DGRAM_OBSTACLE_REFUSED};
        }
    }
    link_of(7, 8)->megabytes_per_second = 11;
    make_report(false);
    assert_reported("500 hosts; 249001 of 249500 links work.");
    assert_reported("Bandwidth (MB/s)        11      1100      1100\n");
    assert_reported("Bandwidth\nnode7 ");
    assert_reported("UDP is blocked on 499 links");
    assert_reported("Look first at: node321\n");
    assert_reported("Socket buffers are capped on 500 hosts");
    assert_int_equal(problems.status, CHECK_UNFIT);
    size_t lines = 0;
    for (const char *line = report; *line != '\0'; line = strchr(line, '\n') + 1) {
        assert_in_range(strcspn(line, "\n"), 0, 80);
        lines++;
    }
    assert_in_range(lines, 1, 50);
}

static void no_host_is_blamed_when_all_are_blocked(void **state)
{
    (void)state;
    make_cluster(10);
    for (size_t i = 0; i < check_link_count(&cluster); i++) {
        cluster.links[i].outcome = i % 11 == 0 ? CHECK_SKIPPED : CHECK_NO_CANDIDATE;
    }
    make_report(false);
    assert_reported("0 of 90 links work");
    assert_reported("no address family in common");
    assert_null(strstr(report, "Look first"));
}

static void json_escapes_what_it_quotes(void **state)
{
    (void)state;
    make_cluster(1);
    strcpy(cluster.hosts[0].trouble, "\"a\\b\"\n\xff");
    make_report(true);
    assert_reported("\"trouble\": \"\\\"a\\\\b\\\"\\u000a\\u00ff\"");
}

static void json_keeps_utf8_and_only_utf8(void **state)
{
    (void)state;
    make_cluster(1);
    strcpy(cluster.hosts[0].trouble, "\u00e9\u7f51\U0001f310 \xc0\x80 \xed\xa0\x80 \xe7\xbd");
    make_report(true);
    assert_reported(
        "\"\u00e9\u7f51\U0001f310 \\u00c0\\u0080 \\u00ed\\u00a0\\u0080 \\u00e7\\u00bd\"");
}

static void the_shares_of_a_ring_cover_each_pair_once(void **state)
{
    (void)state;
    for (size_t hosts = 1; hosts < 12; hosts++) {
        for (size_t a = 0; a < hosts; a++) {
            for (size_t b = a + 1; b < hosts; b++) {
                assert_int_not_equal(b - a <= dgram_survey_share(a, hosts),
                                     hosts + a - b <= dgram_survey_share(b, hosts));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_large_cluster_fits_a_screen_and_its_culprits_are_named,
                                  free_all),
        cmocka_unit_test_teardown(no_host_is_blamed_when_all_are_blocked, free_all),
        cmocka_unit_test_teardown(json_escapes_what_it_quotes, free_all),
        cmocka_unit_test_teardown(json_keeps_utf8_and_only_utf8, free_all),
        cmocka_unit_test(the_shares_of_a_ring_cover_each_pair_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
