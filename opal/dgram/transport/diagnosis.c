/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/transport/diagnosis.h"

#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/transport/background.h"
#include "opal/dgram/util/libfabric.h"

#include <errno.h>
#include <inttypes.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>

#define FAULT_LOG_INTERVAL DGRAM_SECOND

/* Leaves room in a text for one more path, and for a sentence in front. */
#define LIST_BYTES (DGRAM_TEXT_BYTES - 600)

static void describe_peer(const dgram_peer_t *peer, dgram_text_t *text)
{
    if (peer->owner != NULL) {
        dgram_text_add(text, "%s", peer->owner->label);
    } else {
        dgram_text_add(text, "rank %" PRIu32, (uint32_t)peer->name);
    }
}

static bool is_routing_error(int error)
{
    return error == ENETUNREACH || error == EHOSTUNREACH;
}

dgram_obstacle_t dgram_obstacle_of(const dgram_path_t *path)
{
    if (dgram_path_proven(path)) {
        return DGRAM_OBSTACLE_STOPPED;
    }
    if (path->seen & DGRAM_SEEN_DATA_REPLY) {
        return DGRAM_OBSTACLE_PRIORITY_PORT;
    }
    if (path->seen & DGRAM_SEEN_TINY_REPLY) {
        return DGRAM_OBSTACLE_SIZE;
    }
    if (path->seen & DGRAM_SEEN_PRIORITY_REPLY) {
        return DGRAM_OBSTACLE_DATA_PORT;
    }
    if (is_routing_error(path->error) && !path->seen) {
        return DGRAM_OBSTACLE_NO_ROUTE;
    }
    if (path->error == ECONNREFUSED || path->error == EACCES || path->error == EPERM) {
        return DGRAM_OBSTACLE_REFUSED;
    }
    if (path->attempts == 0) {
        return DGRAM_OBSTACLE_UNTRIED;
    }
    return path->seen & DGRAM_SEEN_PROBE ? DGRAM_OBSTACLE_ONE_WAY : DGRAM_OBSTACLE_NO_ANSWER;
}

const char *dgram_obstacle_phrase(dgram_obstacle_t obstacle)
{
    static const char *const phrases[DGRAM_OBSTACLES] = {
        [DGRAM_OBSTACLE_UNTRIED] = "not tried from this end",
        [DGRAM_OBSTACLE_NO_ROUTE] = "no route",
        [DGRAM_OBSTACLE_NO_ANSWER] = "no answer",
        [DGRAM_OBSTACLE_REFUSED] = "refused",
        [DGRAM_OBSTACLE_ONE_WAY] = "one way only: its probes arrive, ours do not",
        [DGRAM_OBSTACLE_DATA_PORT] = "the first (data) port does not answer",
        [DGRAM_OBSTACLE_PRIORITY_PORT] = "the second (priority) port does not answer",
        [DGRAM_OBSTACLE_SIZE] = "only small packets pass",
        [DGRAM_OBSTACLE_STOPPED] = "worked, then stopped answering",
    };
    return phrases[obstacle];
}

static void describe_state(const dgram_peer_t *peer, const dgram_path_t *path, dgram_text_t *text)
{
    if (!dgram_path_proven(path) || path->stalled) {
        dgram_text_add(text, "%s", dgram_obstacle_phrase(dgram_obstacle_of(path)));
    } else {
        const char *use = path->in_use ? "in use" : "spare";
        dgram_text_add(text, "%s, packets of %u bytes", dgram_peer_lost(peer) ? "worked" : use,
                       path->mtu.bytes);
        if (path->rtt.smoothed != 0) {
            dgram_text_add(text, ", round trip %.1f us", path->rtt.smoothed / (double)DGRAM_US);
        }
    }
    if (path->error != 0) {
        dgram_text_add(text, " (%s)", dgram_strerror(path->error));
    }
}

static void describe_path(const dgram_transport_t *transport, const dgram_peer_t *peer,
                          const dgram_path_t *path, dgram_text_t *text)
{
    const dgram_rail_t *rail = transport->rails.rail[path->local.rail];
    const dgram_contact_rail_t *ours = &transport->node.config.contact.rail[path->local.rail];
    dgram_text_add(text, "%s ", ours->traits.name);
    dgram_rail_describe_address(rail, &ours->address[DGRAM_DATA_CHANNEL], text);
    for (unsigned channel = 0; channel < DGRAM_CHANNEL_KINDS; channel++) {
        dgram_text_add(text, channel == DGRAM_DATA_CHANNEL ? " -> " : " and ");
        if (path->destination[channel] == DGRAM_NO_DESTINATION) {
            dgram_text_add(text, "unknown");
        } else {
            dgram_rail_describe_destination(rail, path->destination[channel], text);
        }
    }
    dgram_text_add(text, ": ");
    describe_state(peer, path, text);
}

static dgram_text_t path_line(const dgram_transport_t *transport, const dgram_peer_t *peer,
                              const dgram_path_t *path)
{
    dgram_text_t line = {0};
    describe_peer(peer, &line);
    dgram_text_add(&line, ": ");
    describe_path(transport, peer, path, &line);
    return line;
}

static dgram_log_level_t level_of(const dgram_path_t *path)
{
    if (path->stalled) {
        return DGRAM_LOG_TROUBLE;
    }
    return path->in_use ? DGRAM_LOG_CHOICES : DGRAM_LOG_DETAIL;
}

void dgram_diagnosis_log_paths(const dgram_transport_t *transport, const dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *path = dgram_path_of(link);
        if (dgram_log_wanted(level_of(path))) {
            dgram_text_t line = path_line(transport, peer, path);
            dgram_log(level_of(path), "path to %s", line.chars);
        }
    }
}

void dgram_diagnosis_write_map(dgram_transport_t *transport, FILE *file)
{
    dgram_background_lock(transport);
    for (uint32_t i = 0; i < transport->node.peer_count; i++) {
        const dgram_peer_t *peer = transport->node.peers[i];
        DGRAM_LIST_FOREACH (link, &peer->paths) {
            dgram_text_t line = path_line(transport, peer, dgram_path_of(link));
            (void)fprintf(file, "%s\n", line.chars);
        }
    }
    dgram_background_unlock(transport);
}

/* An error that repeats is logged once a second. */
static void record_trouble(dgram_transport_t *transport, const dgram_port_t *port,
                           const dgram_fault_t *fault, const dgram_peer_t *peer)
{
    dgram_trouble_t *trouble = &transport->trouble[port->lane.rail];
    transport->node.counters.provider_errors++;
    if (fault->error == trouble->error &&
        transport->now - trouble->logged_at < FAULT_LOG_INTERVAL) {
        return;
    }
    dgram_text_t who = {0};
    dgram_text_t line = {0};
    if (peer != NULL) {
        describe_peer(peer, &who);
    }
    dgram_channel_describe_fault(port->channel, fault, peer != NULL ? who.chars : NULL, &line);
    dgram_log(DGRAM_LOG_TROUBLE, "%s", line.chars);
    free(trouble->line);
    *trouble = (dgram_trouble_t){
        .logged_at = transport->now, .error = fault->error, .line = strdup(line.chars)};
}

void dgram_diagnosis_take_fault(dgram_transport_t *transport, const dgram_port_t *port,
                                const dgram_fault_t *fault)
{
    bool remote = fault->origin == DGRAM_FAULT_ICMP;
    if (remote && fault->destination == DGRAM_NO_DESTINATION) {
        return;
    }
    const dgram_peer_t *peer = dgram_liveness_fault(&transport->node, port->lane.rail,
                                                    fault->destination, fault->error, remote);
    if (!remote) {
        record_trouble(transport, port, fault, peer);
    }
}

/* A candidate that never had a route says nothing of the provider. */
static const dgram_path_t *path_with_provider_error(const dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *path = dgram_path_of(link);
        bool mattered = dgram_path_proven(path) ||
                        (peer->state == DGRAM_PEER_UNREACHABLE && !is_routing_error(path->error));
        if (path->error != 0 && !path->error_is_remote && mattered) {
            return path;
        }
    }
    return NULL;
}

static void describe_cause(const dgram_transport_t *transport, const dgram_peer_t *peer,
                           dgram_text_t *cause)
{
    static const char *const phrases[] = {
        [DGRAM_PEER_OPEN] = "it is not lost",
        [DGRAM_PEER_FINISHED] = "it has finalized",
        [DGRAM_PEER_UNREACHABLE] = "timeout: no path to it answered",
        [DGRAM_PEER_GAVE_US_UP] = "timeout: it did not hear from this rank, and gave it up",
        [DGRAM_PEER_HAD_NO_MEMORY] = "it ran out of memory for this rank's messages",
        [DGRAM_PEER_GONE] = "it has finalized",
        [DGRAM_PEER_MALFORMED] = "it sent malformed data",
        [DGRAM_PEER_NO_MEMORY] = "this rank ran out of memory for its messages",
    };
    if (peer->state == DGRAM_PEER_SILENT) {
        dgram_text_add(cause, "timeout: it was silent for %g s",
                       (double)dgram_liveness_timeout(&transport->node) / (double)DGRAM_SECOND);
    } else {
        dgram_text_add(cause, "%s", phrases[peer->state]);
    }
}

static void list_paths(const dgram_transport_t *transport, const dgram_peer_t *peer,
                       dgram_text_t *text)
{
    unsigned left_out = 0;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        if (text->length >= LIST_BYTES) {
            left_out++;
            continue;
        }
        dgram_text_add(text, "  ");
        describe_path(transport, peer, dgram_path_of(link), text);
        dgram_text_add(text, "\n");
    }
    if (left_out > 0) {
        dgram_text_add(text, "  and %u less likely pairs of addresses\n", left_out);
    }
    if (dgram_list_empty(&peer->paths)) {
        dgram_text_add(text, "  none: " DGRAM_NO_CANDIDATE_PHRASE "\n");
    }
}

void dgram_diagnose(dgram_transport_t *transport, const dgram_peer_t *peer,
                    dgram_diagnosis_t *diagnosis)
{
    dgram_background_lock(transport);
    bool timed_out = peer->state == DGRAM_PEER_SILENT || peer->state == DGRAM_PEER_UNREACHABLE ||
                     peer->state == DGRAM_PEER_GAVE_US_UP;
    const dgram_path_t *failed = timed_out ? path_with_provider_error(peer) : NULL;
    if (failed != NULL) {
        const char *line = transport->trouble[failed->local.rail].line;
        dgram_text_add(&diagnosis->cause, "provider error: %s", dgram_strerror(failed->error));
        dgram_text_add(&diagnosis->details, "  %s\n", line != NULL ? line : "");
    } else {
        describe_cause(transport, peer, &diagnosis->cause);
    }
    list_paths(transport, peer, &diagnosis->details);
    dgram_background_unlock(transport);
}
