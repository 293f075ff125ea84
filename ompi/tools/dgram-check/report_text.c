/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/tools/dgram-check/report.h"

#include <stdlib.h>

#define TABLE_HOSTS_MAX 6
#define SLOWEST_SHOWN 8
#define LINE_COLUMNS 80

typedef struct table {
    FILE *out;
    int host_width;
    int path_width;
} table_t;

static dgram_text_t path_of(const check_route_t *route)
{
    dgram_text_t text = {0};
    if (route->link->outcome != CHECK_NO_CANDIDATE) {
        const check_rail_t *remote = route->remote;
        dgram_text_add(&text, "%s -> %s", route->local->name,
                       remote->address[0] != '\0' ? remote->address : remote->name);
    }
    if (route->link->paths > 1) {
        dgram_text_add(&text, " +%d", route->link->paths - 1);
    }
    return text;
}

static table_t begin_table(FILE *out, const check_route_t *routes, size_t count)
{
    size_t hosts = strlen("From");
    size_t paths = strlen("Path");
    for (size_t i = 0; i < count; i++) {
        hosts =
            dgram_max(hosts, dgram_max(strlen(routes[i].from->name), strlen(routes[i].to->name)));
        paths = dgram_max(paths, path_of(&routes[i]).length);
    }
    table_t table = {out, (int)hosts, (int)paths};
    (void)fprintf(out, "%-*s  %-*s  %-*s  %5s  %11s  %6s  %12s\n", table.host_width, "From",
                  table.host_width, "To", table.path_width, "Path", "MTU", "Round trip", "Loss",
                  "Bandwidth");
    return table;
}

static void print_row(const table_t *table, const check_route_t *route)
{
    const check_link_t *link = route->link;
    dgram_text_t path = path_of(route);
    (void)fprintf(table->out, "%-*s  %-*s  %-*s  ", table->host_width, route->from->name,
                  table->host_width, route->to->name, table->path_width, path.chars);
    if (link->outcome == CHECK_WORKS) {
        (void)fprintf(table->out, "%5u  %8.1f us  %5.1f%%  %7.0f MB/s\n", check_route_mtu(route),
                      (double)link->round_trip_us, (double)link->loss_percent,
                      (double)link->megabytes_per_second);
    } else {
        (void)fprintf(table->out, "%s\n", check_link_obstacle(link));
    }
}

static void print_table(FILE *out, const check_route_t *routes, size_t count)
{
    table_t table = begin_table(out, routes, count);
    for (size_t i = 0; i < count; i++) {
        print_row(&table, &routes[i]);
    }
    (void)fputc('\n', out);
}

static float mtu_of(const check_route_t *route)
{
    return (float)check_route_mtu(route);
}

static float round_trip_of(const check_route_t *route)
{
    return route->link->round_trip_us;
}

static float loss_of(const check_route_t *route)
{
    return route->link->loss_percent;
}

static float bandwidth_of(const check_route_t *route)
{
    return route->link->megabytes_per_second;
}

typedef struct figure {
    const char *name;
    int decimals;
    float (*of)(const check_route_t *route);
} figure_t;

static int by_figure(const void *left, const void *right, void *context)
{
    const figure_t *figure = context;
    float a = figure->of(left);
    float b = figure->of(right);
    return (a > b) - (a < b);
}

static void print_summary(FILE *out, check_route_t *working, size_t count)
{
    /* Bandwidth is last, which leaves the slowest links in front. */
    figure_t figures[] = {{"MTU", 0, mtu_of},
                          {"Round trip (us)", 1, round_trip_of},
                          {"Loss (%)", 1, loss_of},
                          {"Bandwidth (MB/s)", 0, bandwidth_of}};
    (void)fprintf(out, "%-16s  %8s  %8s  %8s\n", "", "Least", "Median", "Most");
    for (figure_t *figure = figures; figure < figures + sizeof figures / sizeof *figures;
         figure++) {
        qsort_r(working, count, sizeof *working, by_figure, figure);
        (void)fprintf(out, "%-16s  %8.*f  %8.*f  %8.*f\n", figure->name, figure->decimals,
                      (double)figure->of(&working[0]), figure->decimals,
                      (double)figure->of(&working[count / 2]), figure->decimals,
                      (double)figure->of(&working[count - 1]));
    }
    (void)fprintf(out, "\nThe slowest links (--all lists every one):\n");
    print_table(out, working, dgram_min(count, SLOWEST_SHOWN));
}

static void print_links(FILE *out, const check_cluster_t *cluster, bool every_link)
{
    check_route_t *routes = check_allocate(check_link_count(cluster), sizeof *routes);
    size_t listed = 0;
    size_t working = 0;
    for (size_t i = 0; i < check_link_count(cluster); i++) {
        bool works = cluster->links[i].outcome == CHECK_WORKS;
        working += works;
        if (works || (every_link && cluster->links[i].outcome != CHECK_SKIPPED)) {
            routes[listed++] = check_route(cluster, i);
        }
    }
    (void)fprintf(out, "%zu hosts; %zu of %zu links work.\n\n", cluster->host_count, working,
                  check_link_count(cluster) - cluster->host_count);
    if (listed > 0) {
        if (every_link) {
            print_table(out, routes, listed);
        } else {
            print_summary(out, routes, listed);
        }
    }
    free(routes);
}

static void print_wrapped(FILE *out, const char *lead, const char *text)
{
    const size_t room = LINE_COLUMNS - strlen(lead);
    for (const char *margin = lead; *text != '\0'; margin = "") {
        size_t length = strlen(text);
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        length = space != NULL ? (size_t)(space - text) : length;
        (void)fprintf(out, "%-*s%.*s\n", (int)strlen(lead), margin, (int)length, text);
        text += length + (space != NULL);
    }
}

static void print_problem(FILE *out, const check_problem_t *problem)
{
    (void)fprintf(out, "%s: %s on %zu %s%s\n", problem->status == CHECK_UNFIT ? "ERROR" : "WARNING",
                  problem->title, problem->count, problem->of_links ? "link" : "host",
                  problem->count == 1 ? "" : "s");
    for (size_t i = 0; i < dgram_min(problem->count, CHECK_EXAMPLES_MAX); i++) {
        (void)fprintf(out, "  %s\n", problem->examples[i].chars);
    }
    if (problem->count > CHECK_EXAMPLES_MAX) {
        (void)fprintf(out, "  and %zu more\n", problem->count - CHECK_EXAMPLES_MAX);
    }
    print_wrapped(out, "  Look first at: ", problem->culprits.chars);
    print_wrapped(out, "  Remedy: ", problem->remedy);
    (void)fputc('\n', out);
}

void check_report_text(FILE *out, const check_cluster_t *cluster, const check_problems_t *problems,
                       bool every_link)
{
    static const char *const verdicts[] = {
        [CHECK_FIT] = "Fit for dgram.",
        [CHECK_SLOWED] = "Fit for dgram, but it could be faster.",
        [CHECK_UNFIT] = "Not fit for dgram.",
    };
    if (cluster->host_count > 1) {
        print_links(out, cluster, every_link || cluster->host_count <= TABLE_HOSTS_MAX);
    } else {
        (void)fprintf(out, "Only one host, so no network was tested. Give mpirun several, with "
                           "--map-by node.\n\n");
    }
    for (size_t i = 0; i < problems->count; i++) {
        print_problem(out, &problems->problem[i]);
    }
    (void)fprintf(out, "%s\n", verdicts[problems->status]);
}
