/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Messages are delivered in order, so data on a slow path holds up all that follows it. A train
 * therefore goes where it will arrive first. If that path's window is full, another is used only if
 * it is done well before the best could clear the backlog. A path whose rate is not known carries
 * no data at all: it is measured with filler, which nothing waits for.
 */
#include "opal/dgram/protocol/stripe.h"

#include "opal/dgram/protocol/admission.h"
#include "opal/dgram/protocol/control.h"

#define TRAIN_BYTES (64 * DGRAM_KIB)
#define BULK_BYTES (128 * DGRAM_KIB)
#define SLOWNESS_MAX 4

/* Small messages stay on one path, where replies carry their ACKs, unless another saves this. */
#define SWITCH_GAIN_MIN (50 * DGRAM_US)

static dgram_choice_t offer(const dgram_peer_t *peer, dgram_path_t *path, uint64_t bytes,
                            dgram_time_t now)
{
    const dgram_channel_limits_t *limits = &peer->node->config.limits[path->local.rail];
    return (dgram_choice_t){.path = path, .bytes = dgram_admission_bytes(path, limits, bytes, now)};
}

static dgram_time_t time_to_deliver(const dgram_path_t *path, uint64_t bytes)
{
    return (path->flight.bytes + bytes) * DGRAM_MS / path->gauge.bytes_per_ms + path->rtt.least / 2;
}

static uint64_t top_rate(const dgram_peer_t *peer)
{
    uint64_t top = 0;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *path = dgram_path_of(link);
        top = path->in_use ? dgram_max(top, path->gauge.bytes_per_ms) : top;
    }
    return top;
}

static bool worth_using(const dgram_path_t *path, uint64_t top)
{
    return path->in_use && (uint64_t)path->gauge.bytes_per_ms * SLOWNESS_MAX >= top;
}

static dgram_path_t *soonest_path(const dgram_peer_t *peer, uint64_t bytes, uint64_t top)
{
    dgram_path_t *best = peer->favourite;
    dgram_time_t best_time = DGRAM_NEVER;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (!worth_using(path, top)) {
            continue;
        }
        dgram_time_t time =
            time_to_deliver(path, bytes) + (path == peer->favourite ? 0 : SWITCH_GAIN_MIN);
        if (time < best_time) {
            best = path;
            best_time = time;
        }
    }
    return best;
}

static dgram_choice_t choose_by_rate(dgram_peer_t *peer, uint64_t backlog, dgram_time_t now)
{
    uint64_t top = top_rate(peer);
    dgram_path_t *best = soonest_path(peer, dgram_min(backlog, TRAIN_BYTES), top);
    if (!worth_using(peer->favourite, top)) {
        peer->favourite = best;
    }
    dgram_choice_t choice = offer(peer, best, backlog, now);
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (choice.bytes == 0 && path != best && worth_using(path, top)) {
            dgram_choice_t other = offer(peer, path, dgram_min(backlog, TRAIN_BYTES), now);
            if (time_to_deliver(path, other.bytes) <= time_to_deliver(best, backlog / 2)) {
                choice = other;
            }
        }
    }
    return choice;
}

static dgram_choice_t choose_filler(const dgram_peer_t *peer, uint64_t backlog, dgram_time_t now)
{
    dgram_choice_t choice = {0};
    if (backlog + peer->favourite->flight.bytes < BULK_BYTES) {
        return choice;
    }
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (choice.bytes == 0 && path->in_use && path != peer->favourite &&
            dgram_gauge_is_stale(&path->gauge, now) && path->flight.bytes < BULK_BYTES) {
            choice = offer(peer, path, TRAIN_BYTES, now);
            choice.filler = true;
        }
    }
    return choice;
}

/*
 * Filler and data take turns: a favourite whose window never fills would leave filler none, and a
 * path too narrow ever to be measured would leave data none.
 */
static bool is_fillers_turn(const dgram_peer_t *peer, const dgram_path_t *path)
{
    return path->flight.last_sent_at < peer->favourite->flight.last_sent_at &&
           dgram_control_reserve(peer, path, DGRAM_DATA_CHANNEL) != NULL;
}

dgram_choice_t dgram_stripe_choose(dgram_peer_t *peer, uint64_t backlog, dgram_time_t now)
{
    if (peer->favourite == NULL) {
        return (dgram_choice_t){0};
    }
    bool several = peer->paths_in_use > 1;
    dgram_choice_t filler = several ? choose_filler(peer, backlog, now) : (dgram_choice_t){0};
    if (backlog == 0 || (filler.bytes > 0 && is_fillers_turn(peer, filler.path))) {
        return filler;
    }
    dgram_choice_t data = several && peer->favourite->gauge.bytes_per_ms != 0
                              ? choose_by_rate(peer, backlog, now)
                              : offer(peer, peer->favourite, backlog, now);
    return data.bytes > 0 ? data : filler;
}
