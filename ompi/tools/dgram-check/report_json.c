/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/tools/dgram-check/report.h"

#include <inttypes.h>

/* The length of the UTF-8 character beyond ASCII that starts the text, or 0 (RFC 3629). */
static size_t multibyte_length(const unsigned char *text)
{
    unsigned lead = text[0];
    size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    unsigned code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const unsigned least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool in_range = lead >= 0xc0 && lead < 0xf8 && code >= least[length] && code <= 0x10ffff;
    return in_range && !surrogate ? length : 0;
}

/* JSON must be valid UTF-8, but a name need not be: its stray bytes are escaped one by one. */
static void print_string(FILE *out, const char *before, const char *text)
{
    (void)fprintf(out, "%s\"", before);
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0'; next++) {
        size_t length = multibyte_length(next);
        if (length > 0) {
            (void)fwrite(next, 1, length, out);
            next += length - 1;
        } else if (*next == '"' || *next == '\\') {
            (void)fprintf(out, "\\%c", *next);
        } else if (*next < ' ' || *next > '~') {
            (void)fprintf(out, "\\u%04x", *next);
        } else {
            (void)fputc(*next, out);
        }
    }
    (void)fputc('"', out);
}

static const char *item_start(size_t index)
{
    return index == 0 ? "\n  " : ",\n  ";
}

static void print_host(FILE *out, const check_host_t *host)
{
    print_string(out, "{\"name\": ", host->name);
    if (host->trouble[0] != '\0') {
        print_string(out, ", \"trouble\": ", host->trouble);
    }
    (void)fprintf(out, ", \"socket_buffer\": %" PRIu64 ", \"rails\": [",
                  host->buffer_granted_bytes);
    for (unsigned i = 0; i < host->rail_count; i++) {
        const check_rail_t *rail = &host->rail[i];
        print_string(out, i == 0 ? "{\"interface\": " : ", {\"interface\": ", rail->name);
        print_string(out, ", \"address\": ", rail->address);
        (void)fprintf(out, ", \"offloads\": %s}",
                      host->kernel_lacks_offload || rail->gro_off || rail->checksum_off ? "false"
                                                                                        : "true");
    }
    (void)fputs("]}", out);
}

static void print_link(FILE *out, const check_route_t *route)
{
    const check_link_t *link = route->link;
    print_string(out, "{\"from\": ", route->from->name);
    print_string(out, ", \"to\": ", route->to->name);
    if (link->outcome != CHECK_NO_CANDIDATE) {
        print_string(out, ", \"interface\": ", route->local->name);
        print_string(out, ", \"local\": ", route->local->address);
        print_string(out, ", \"remote\": ", route->remote->address);
    }
    (void)fprintf(out, ", \"paths\": %d", link->paths);
    if (link->outcome == CHECK_WORKS) {
        (void)fprintf(out,
                      ", \"mtu\": %u, \"round_trip_us\": %.1f, \"loss_percent\": %.2f, "
                      "\"megabytes_per_second\": %.1f",
                      check_route_mtu(route), (double)link->round_trip_us,
                      (double)link->loss_percent, (double)link->megabytes_per_second);
    } else {
        print_string(out, ", \"obstacle\": ", check_link_obstacle(link));
    }
    (void)fputc('}', out);
}

static void print_problem(FILE *out, const check_problem_t *problem)
{
    print_string(out, "{\"id\": ", problem->id);
    print_string(out, ", \"title\": ", problem->title);
    (void)fprintf(out, ", \"status\": %d, \"count\": %zu, \"examples\": [", problem->status,
                  problem->count);
    for (size_t i = 0; i < dgram_min(problem->count, CHECK_EXAMPLES_MAX); i++) {
        print_string(out, i == 0 ? "" : ", ", problem->examples[i].chars);
    }
    print_string(out, "], \"remedy\": ", problem->remedy);
    (void)fputc('}', out);
}

void check_report_json(FILE *out, const check_cluster_t *cluster, const check_problems_t *problems)
{
    (void)fprintf(out, "{\"status\": %d,\n \"hosts\": [", problems->status);
    for (size_t i = 0; i < cluster->host_count; i++) {
        (void)fputs(item_start(i), out);
        print_host(out, &cluster->hosts[i]);
    }
    (void)fputs("],\n \"links\": [", out);
    for (size_t i = 0, printed = 0; i < check_link_count(cluster); i++) {
        check_route_t route = check_route(cluster, i);
        if (route.link->outcome != CHECK_SKIPPED) {
            (void)fputs(item_start(printed++), out);
            print_link(out, &route);
        }
    }
    (void)fputs("],\n \"problems\": [", out);
    for (size_t i = 0; i < problems->count; i++) {
        (void)fputs(item_start(i), out);
        print_problem(out, &problems->problem[i]);
    }
    (void)fputs("]}\n", out);
}
