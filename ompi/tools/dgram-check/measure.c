/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Measuring goes in rounds, on each host's own clock. In round R a host sends to the one R places
 * on, so each has one sender and one receiver at a time, and no link is shared at its ends.
 */
#include "ompi/tools/dgram-check/measure.h"

#include "ompi/tools/dgram-check/team.h"
#include "opal/dgram/transport/survey.h"
#include "opal/dgram/util/clock.h"

#include <sched.h>
#include <stdlib.h>

#define ROUND_MIN (10 * DGRAM_MS)
#define PING_SHARE_OF_ROUND 5
#define NUDGE_INTERVAL DGRAM_MS

/* Too long to be copied, so a block's send finishes only when it has arrived. */
#define BLOCK_BYTES (256 * DGRAM_KIB)
#define BLOCKS_IN_FLIGHT 4

enum {
    TAG_IGNORE,
    TAG_PING,
    TAG_PONG
};

/* The transport's handlers take no argument of ours. */
static struct {
    dgram_transport_t *transport;
    const dgram_peer_t *ponged;
    dgram_send_t blocks[BLOCKS_IN_FLIGHT];
    bool block_busy[BLOCKS_IN_FLIGHT];
    uint64_t blocks_arrived;
} traffic;

static dgram_time_t now(void)
{
    return dgram_read_clock(CLOCK_MONOTONIC);
}

static void send_note(dgram_peer_t *peer, uint8_t tag)
{
    dgram_send_t *send = check_allocate(1, sizeof *send);
    dgram_outgoing_t note = {.tag = tag, .head = &tag, .body = &tag, .body_bytes = sizeof tag};
    if (dgram_transport_send(traffic.transport, peer, &note, send, true)) {
        free(send);
    }
}

static void on_received(dgram_message_t *message)
{
    if (message->tag == TAG_PING) {
        send_note(message->peer, TAG_PONG);
    } else if (message->tag == TAG_PONG) {
        traffic.ponged = message->peer;
    }
}

static void on_finished(dgram_send_t *send)
{
    for (size_t i = 0; i < BLOCKS_IN_FLIGHT; i++) {
        if (send == &traffic.blocks[i]) {
            traffic.block_busy[i] = false;
            traffic.blocks_arrived += !send->dropped;
            return;
        }
    }
    free(send);
}

static void on_lost(dgram_peer_t *peer)
{
    (void)peer; /* its paths tell */
}

static void on_tick(void)
{
}

void check_serve(void)
{
    static const dgram_handler_t handler = {
        .received = on_received, .finished = on_finished, .lost = on_lost, .tick = on_tick};
    if (dgram_transport_progress(traffic.transport, &handler) == 0) {
        (void)sched_yield();
    }
}

static void serve_until(dgram_time_t time)
{
    do {
        check_serve();
    } while (now() < time);
}

/* Brings a link up to date with its path. Returns whether the search for its MTU is still on. */
static bool look_at(check_bench_t *bench, size_t host)
{
    if (bench->peers[host] == NULL) {
        return false;
    }
    check_link_t *link = &bench->links[host];
    dgram_path_t path;
    link->paths = (uint8_t)dgram_survey_path(bench->transport, bench->peers[host], &path);
    link->outcome = path.mtu.ceiling == 0 ? CHECK_NO_CANDIDATE : CHECK_BLOCKED;
    link->outcome = link->paths > 0 ? CHECK_WORKS : link->outcome;
    link->obstacle = (uint8_t)dgram_obstacle_of(&path);
    link->local_rail = path.local.rail;
    link->remote_rail = path.remote.rail;
    link->packet_bytes = (uint16_t)dgram_max(link->packet_bytes, path.mtu.bytes);
    link->packet_ceiling_bytes = path.mtu.ceiling;
    return link->paths > 0 && path.mtu.bytes < path.mtu.ceiling && path.mtu.searches == 0;
}

static size_t host_after(const check_bench_t *bench, size_t places)
{
    return (bench->place + places) % bench->host_count;
}

static void seek(check_bench_t *bench, size_t hosts)
{
    dgram_peer_t **peers = check_allocate(hosts, sizeof(dgram_peer_t *));
    size_t count = 0;
    for (size_t places = 1; places <= hosts; places++) {
        peers[count] = bench->peers[host_after(bench, places)];
        count += peers[count] != NULL;
    }
    (void)dgram_survey_seek(bench->transport, peers, count, bench->timeout);
    free(peers);
    for (size_t places = 1; places <= hosts; places++) {
        check_link_t *link = &bench->links[host_after(bench, places)];
        bool was_blocked = link->outcome == CHECK_BLOCKED;
        (void)look_at(bench, host_after(bench, places));
        link->answered_late = was_blocked && link->outcome == CHECK_WORKS;
    }
}

void check_seek_half(check_bench_t *bench)
{
    seek(bench, dgram_survey_share(bench->place, bench->host_count));
}

void check_seek_all(check_bench_t *bench)
{
    seek(bench, bench->host_count - 1);
}

/* Probes for the MTU go out only beside data. */
static void settle_mtus(check_bench_t *bench)
{
    dgram_time_t until = now() + bench->timeout;
    for (bool searching = true; searching && now() < until;) {
        searching = false;
        for (size_t host = 0; host < bench->host_count; host++) {
            if (bench->links[host].outcome == CHECK_WORKS && look_at(bench, host)) {
                send_note(bench->peers[host], TAG_IGNORE);
                searching = true;
            }
        }
        serve_until(now() + NUDGE_INTERVAL);
    }
}

/* The shortest of several, since the others also show what else the hosts were doing. */
static float round_trip_us(const check_bench_t *bench, dgram_peer_t *peer, dgram_time_t until)
{
    dgram_time_t shortest = DGRAM_NEVER;
    do {
        dgram_time_t start = now();
        traffic.ponged = NULL;
        send_note(peer, TAG_PING);
        while (traffic.ponged != peer && now() - start < bench->timeout) {
            check_serve();
        }
        shortest = dgram_min(shortest, now() - start);
    } while (now() < until);
    return (float)shortest / (float)DGRAM_US;
}

/* Returns whether any block is in flight. */
static bool send_blocks(dgram_peer_t *peer, bool more)
{
    static const uint8_t zeros[BLOCK_BYTES];
    static const dgram_outgoing_t block = {
        .tag = TAG_IGNORE, .head = zeros, .body = zeros, .body_bytes = BLOCK_BYTES};
    bool busy = false;
    for (size_t i = 0; i < BLOCKS_IN_FLIGHT; i++) {
        if (more && !traffic.block_busy[i]) {
            traffic.block_busy[i] = true;
            (void)dgram_transport_send(traffic.transport, peer, &block, &traffic.blocks[i], false);
        }
        busy |= traffic.block_busy[i];
    }
    return busy;
}

static void stream(dgram_peer_t *peer, dgram_time_t until, check_link_t *link)
{
    dgram_counters_t before = dgram_transport_counters(traffic.transport);
    dgram_time_t start = now();
    traffic.blocks_arrived = 0;
    for (bool more = true; send_blocks(peer, more); more = now() < until) {
        check_serve();
    }
    dgram_counters_t after = dgram_transport_counters(traffic.transport);
    link->megabytes_per_second =
        (float)(traffic.blocks_arrived * BLOCK_BYTES * DGRAM_US) / (float)(now() - start);
    link->loss_percent = 100 * (float)(after.packets_resent - before.packets_resent) /
                         (float)dgram_max(after.packets_sent - before.packets_sent, 1);
}

void check_measure(check_bench_t *bench, dgram_time_t duration)
{
    traffic.transport = bench->transport;
    dgram_time_t round = dgram_max(duration / dgram_max(bench->host_count - 1, 1), ROUND_MIN);
    dgram_time_t start = now();
    for (size_t places = 1; places < bench->host_count; places++, start += round) {
        size_t host = host_after(bench, places);
        check_link_t *link = &bench->links[host];
        if (link->outcome == CHECK_WORKS) {
            link->round_trip_us =
                round_trip_us(bench, bench->peers[host], start + round / PING_SHARE_OF_ROUND);
            stream(bench->peers[host], start + round, link);
            (void)look_at(bench, host);
        }
        serve_until(start + round);
    }
    settle_mtus(bench);
}
