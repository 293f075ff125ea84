/* SPDX-License-Identifier: BSD-3-Clause */

/* dgram-check. The first process on each host does the work, and rank 0 prints. */
#include "ompi/tools/dgram-check/host.h"
#include "ompi/tools/dgram-check/measure.h"
#include "ompi/tools/dgram-check/options.h"
#include "ompi/tools/dgram-check/report.h"

#include <stdlib.h>
#include <unistd.h>

#define HOST_KEY "dgram-check.host"
#define CONTACT_KEY "dgram-check.contact"
#define LINKS_KEY "dgram-check.links"

typedef struct check {
    check_options_t options;
    check_team_t team;
    check_cluster_t cluster; /* only rank 0 has the links */
    uint32_t *leaders;       /* the rank that works for each host */
    check_bench_t bench;
} check_t;

/* Where mpirun has a terminal is hidden from us, but it gives us one for standard output. */
static void show_progress(const check_t *check, const char *step)
{
    if (check->team.rank == 0 && !check->options.quiet && !check->options.json &&
        isatty(STDOUT_FILENO)) {
        (void)fprintf(stderr, "dgram-check: %s...\n", step);
    }
}

static void announce_host(check_t *check)
{
    check_host_t host = {0};
    check->bench.timeout = check->options.timeout;
    check->bench.transport = check_host_open(check->team.rank, check->options.timeout, &host);
    check_team_put(HOST_KEY, &host, sizeof host);
    if (check->bench.transport != NULL) {
        uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
        check_team_put(CONTACT_KEY, contact,
                       dgram_transport_contact(check->bench.transport, contact));
    }
}

static void learn_hosts(check_t *check)
{
    check_cluster_t *cluster = &check->cluster;
    cluster->hosts = check_allocate(check->team.size, sizeof *cluster->hosts);
    check->leaders = check_allocate(check->team.size, sizeof *check->leaders);
    for (uint32_t rank = 0; rank < check->team.size; rank++) {
        if (rank == check->team.rank) {
            check->bench.place = cluster->host_count;
        }
        check_host_t *host = &cluster->hosts[cluster->host_count];
        if (check_team_get(rank, HOST_KEY, host, sizeof *host) == sizeof *host) {
            check->leaders[cluster->host_count++] = rank;
        }
    }
}

static dgram_peer_t *introduce(check_t *check, size_t host)
{
    if (check->cluster.hosts[host].rail_count == 0 || host == check->bench.place ||
        check->bench.transport == NULL) {
        return NULL;
    }
    uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
    size_t length = check_team_get(check->leaders[host], CONTACT_KEY, contact, sizeof contact);
    dgram_peer_t *peer = dgram_transport_introduce(check->bench.transport, check->leaders[host],
                                                   contact, length, false);
    if (peer == NULL) {
        check_die("%s has another protocol version. Install the same release on every host.",
                  check->cluster.hosts[host].name);
    }
    return peer;
}

static void prepare_bench(check_t *check)
{
    check_bench_t *bench = &check->bench;
    learn_hosts(check);
    bench->host_count = check->cluster.host_count;
    bench->peers = check_allocate(bench->host_count, sizeof(dgram_peer_t *));
    bench->links = check_allocate(bench->host_count, sizeof *bench->links);
    for (size_t host = 0; host < bench->host_count; host++) {
        bench->peers[host] = introduce(check, host);
    }
}

/* Every process goes to every meeting, whether or not it has work. */
static void survey(check_t *check)
{
    check_bench_t *bench = &check->bench;
    bool working = bench->transport != NULL;
    show_progress(check, "looking for paths");
    if (working) {
        check_seek_half(bench);
    }
    check_team_meet(NULL);
    if (working) {
        check_seek_all(bench);
    }
    check_team_meet(NULL);
    show_progress(check, "measuring");
    if (working) {
        check_measure(bench, check->options.duration);
        check_team_put(LINKS_KEY, bench->links, bench->host_count * sizeof *bench->links);
    }
    check_team_meet(working ? check_serve : NULL);
    if (working) {
        dgram_transport_close(bench->transport);
    }
}

static check_status_t report(check_t *check)
{
    check_cluster_t *cluster = &check->cluster;
    cluster->links = check_allocate(check_link_count(cluster), sizeof *cluster->links);
    for (size_t host = 0; host < cluster->host_count; host++) {
        if (cluster->hosts[host].rail_count > 0) {
            (void)check_team_get(check->leaders[host], LINKS_KEY,
                                 &cluster->links[host * cluster->host_count],
                                 cluster->host_count * sizeof *cluster->links);
        }
    }
    static check_problems_t problems;
    check_problems_find(cluster, &problems);
    if (check->options.json) {
        check_report_json(stdout, cluster, &problems);
    } else {
        check_report_text(stdout, cluster, &problems, check->options.all);
    }
    return problems.status;
}

static check_status_t run(check_t *check)
{
    if (check->team.leads_host) {
        announce_host(check);
    } else {
        check_team_put(HOST_KEY, "", 1); /* so that nobody waits for it */
    }
    check_team_meet(NULL);
    if (check->team.leads_host) {
        prepare_bench(check);
    }
    survey(check);
    check_status_t status = check->team.rank == 0 ? report(check) : CHECK_FIT;
    check_team_meet(NULL); /* a process that has left can no longer be asked for its results */
    free(check->cluster.hosts);
    free(check->cluster.links);
    free(check->leaders);
    free(check->bench.peers);
    free(check->bench.links);
    return status;
}

/* What rank 0 says in place of a check. */
static check_status_t explain(const check_options_t *options, const dgram_text_t *why)
{
    if (why->length > 0) {
        (void)fprintf(stderr, "dgram-check: %s See dgram-check --help.\n", why->chars);
        return CHECK_NOT_RUN;
    }
    (void)fputs(options->help ? check_usage : "dgram-check " DGRAM_VERSION "\n", stdout);
    return CHECK_FIT;
}

int main(int argc, char **argv)
{
    check_t check = {0};
    dgram_text_t why = {0};
    bool launched = check_team_join(&check.team);
    bool wanted = check_options_read(argc, argv, &check.options, &why) && !check.options.help &&
                  !check.options.version;
    if (wanted && !launched) {
        dgram_text_add(&why, "Start me with mpirun, as in \"mpirun --host a,b dgram-check\".");
    }
    check_status_t status = CHECK_FIT;
    if (wanted && launched) {
        status = run(&check);
    } else if (check.team.rank == 0) {
        status = explain(&check.options, &why);
    }
    if (fflush(stdout) != 0) {
        check_die("the report cannot be written");
    }
    if (launched) {
        check_team_leave();
    }
    return (int)status;
}
