/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/tools/dgram-check/problems.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#define LOSS_PERCENT_MAX 1
#define CULPRITS_MAX 8

/* Each test returns whether the problem is there, and if so describes it. */
typedef bool host_test_t(const check_cluster_t *cluster, size_t host, dgram_text_t *text);
typedef bool link_test_t(const check_route_t *route, dgram_text_t *text);

static bool cannot_run(const check_cluster_t *cluster, size_t host, dgram_text_t *text)
{
    dgram_text_add(text, "%s", cluster->hosts[host].trouble);
    return cluster->hosts[host].trouble[0] != '\0';
}

static bool small_buffer(const check_cluster_t *cluster, size_t host, dgram_text_t *text)
{
    const check_host_t *found = &cluster->hosts[host];
    dgram_text_add(text, "net.core.rmem_max is %" PRIu64 ", and dgram asks for %" PRIu64,
                   found->buffer_granted_bytes, found->buffer_asked_bytes);
    return found->buffer_granted_bytes < found->buffer_asked_bytes;
}

/* Only the cards that were chosen matter. */
static bool no_offload(const check_cluster_t *cluster, size_t host, dgram_text_t *text)
{
    if (cluster->hosts[host].kernel_lacks_offload) {
        dgram_text_add(text, "the kernel lacks UDP_SEGMENT or UDP_GRO");
        return true;
    }
    for (size_t other = 0; other < cluster->host_count; other++) {
        check_route_t route = check_route(cluster, host * cluster->host_count + other);
        if (route.link->outcome == CHECK_WORKS &&
            (route.local->gro_off || route.local->checksum_off)) {
            dgram_text_add(text, "%s has%s%s", route.local->name,
                           route.local->gro_off ? " \"gro off\"" : "",
                           route.local->checksum_off ? " \"tx off\"" : "");
            return true;
        }
    }
    return false;
}

static bool blocked(const check_route_t *route, dgram_text_t *text)
{
    if (route->link->outcome == CHECK_BLOCKED) {
        dgram_text_add(text, "%s %s -> %s: ", route->local->name, route->local->address,
                       route->remote->address);
    } else if (route->link->outcome != CHECK_NO_CANDIDATE) {
        return false;
    }
    dgram_text_add(text, "%s", check_link_obstacle(route->link));
    return true;
}

static bool answered_late(const check_route_t *route, dgram_text_t *text)
{
    dgram_text_add(text, "no answer until the other host had sent first");
    return route->link->answered_late;
}

static bool black_hole(const check_route_t *route, dgram_text_t *text)
{
    const check_link_t *link = route->link;
    if (link->outcome != CHECK_WORKS || link->packet_bytes >= link->packet_ceiling_bytes) {
        return false;
    }
    dgram_text_add(text, "the cards have MTU %d, but only %u passes",
                   link->packet_ceiling_bytes + route->local->header_bytes, check_route_mtu(route));
    return true;
}

static bool lossy(const check_route_t *route, dgram_text_t *text)
{
    if (route->link->outcome != CHECK_WORKS || route->link->loss_percent <= LOSS_PERCENT_MAX) {
        return false;
    }
    dgram_text_add(text, "%.1f%% of packets were resent", (double)route->link->loss_percent);
    return true;
}

typedef struct kind {
    const char *id;
    check_status_t status;
    host_test_t *host_test;
    link_test_t *link_test;
    const char *title;
    const char *remedy;
} kind_t;

static const kind_t kinds[] = {
    {"cannot-run", CHECK_UNFIT, cannot_run, NULL, "dgram cannot run",
     "Correct the setting or the interface that is named."},
    {"blocked", CHECK_UNFIT, NULL, blocked, "UDP is blocked",
     "Let UDP pass both ways; to name the ports, set btl_dgram_port_min and btl_dgram_port_range, "
     "with two for each rank on a host. For \"no route\", check the routing tables and "
     "btl_dgram_if_include. Until then jobs fall back to tcp, if they may use it."},
    {"stateful-firewall", CHECK_UNFIT, NULL, answered_late, "UDP passes only as a reply",
     "A firewall probably admits only established flows: have it admit new UDP flows from the "
     "cluster. If a second run is clean, it was a passing outage."},
    {"black-hole", CHECK_SLOWED, NULL, black_hole, "Large packets vanish",
     "Raise the MTU of the switch or tunnel between, or lower the cards' to match. dgram copes, "
     "but TCP may hang."},
    {"loss", CHECK_SLOWED, NULL, lossy, "Packets are lost",
     "Look for errors and drops on the cards (ethtool -S) and on the switch's ports, and for "
     "other traffic."},
    {"small-buffer", CHECK_SLOWED, small_buffer, NULL, "Socket buffers are capped",
     "Raise net.core.rmem_max and net.core.wmem_max with sysctl, to what dgram asks for."},
    {"no-offload", CHECK_SLOWED, no_offload, NULL, "Offloads are missing",
     "Run \"ethtool -K CARD gro on tx on\". The kernel must be Linux 5.0 or later."},
};
static_assert(sizeof kinds / sizeof *kinds == CHECK_PROBLEM_KINDS, "a place for every kind");

static void add_case(check_problem_t *problem, const check_host_t *from, const check_host_t *to,
                     const dgram_text_t *text)
{
    if (problem->count < CHECK_EXAMPLES_MAX) {
        dgram_text_add(&problem->examples[problem->count], "%s%s%s: %s", from->name,
                       to != NULL ? " to " : "", to != NULL ? to->name : "", text->chars);
    }
    problem->count++;
}

static void test_hosts(const check_cluster_t *cluster, host_test_t *test, check_problem_t *problem)
{
    for (size_t host = 0; host < cluster->host_count; host++) {
        dgram_text_t text = {0};
        if (test(cluster, host, &text)) {
            add_case(problem, &cluster->hosts[host], NULL, &text);
        }
    }
}

/* A host is to blame if it has the problem with most other hosts, and they in general have not. */
static void name_culprits(const check_cluster_t *cluster, const size_t *partners,
                          dgram_text_t *culprits)
{
    size_t count = 0;
    for (size_t host = 0; host < cluster->host_count; host++) {
        if (2 * partners[host] > cluster->host_count - 1 && count++ < CULPRITS_MAX) {
            dgram_text_add(culprits, "%s%s", count > 1 ? ", " : "", cluster->hosts[host].name);
        }
    }
    if (2 * count >= cluster->host_count) {
        *culprits = (dgram_text_t){0};
    } else if (count > CULPRITS_MAX) {
        dgram_text_add(culprits, " and %zu more", count - CULPRITS_MAX);
    }
}

static bool test_link(const check_cluster_t *cluster, size_t from, size_t to, link_test_t *test,
                      check_problem_t *problem)
{
    check_route_t route = check_route(cluster, from * cluster->host_count + to);
    dgram_text_t text = {0};
    bool found = test(&route, &text);
    if (found) {
        add_case(problem, route.from, route.to, &text);
    }
    return found;
}

static void test_links(const check_cluster_t *cluster, link_test_t *test, check_problem_t *problem)
{
    size_t *partners = check_allocate(cluster->host_count, sizeof *partners);
    for (size_t first = 0; first < cluster->host_count; first++) {
        for (size_t second = first + 1; second < cluster->host_count; second++) {
            bool found = test_link(cluster, first, second, test, problem);
            found |= test_link(cluster, second, first, test, problem);
            partners[first] += found;
            partners[second] += found;
        }
    }
    name_culprits(cluster, partners, &problem->culprits);
    free(partners);
}

void check_problems_find(const check_cluster_t *cluster, check_problems_t *problems)
{
    problems->count = 0;
    problems->status = CHECK_FIT;
    for (const kind_t *kind = kinds; kind < kinds + CHECK_PROBLEM_KINDS; kind++) {
        check_problem_t *problem = &problems->problem[problems->count];
        *problem = (check_problem_t){.id = kind->id,
                                     .title = kind->title,
                                     .remedy = kind->remedy,
                                     .status = kind->status,
                                     .of_links = kind->link_test != NULL};
        if (problem->of_links) {
            test_links(cluster, kind->link_test, problem);
        } else {
            test_hosts(cluster, kind->host_test, problem);
        }
        if (problem->count > 0) {
            problems->count++;
            problems->status = (check_status_t)dgram_max(problems->status, kind->status);
        }
    }
}
