/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/routes.h"

#include "opal/dgram/protocol/pairing.h"

#include <stdlib.h>

#define ROUNDS_BEFORE_ALL_CANDIDATES 4
#define CANDIDATES_MAX 32

dgram_path_t *dgram_routes_find(const dgram_peer_t *peer, uint8_t local_rail, uint8_t remote_rail)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (path->local.rail == local_rail && path->remote.rail == remote_rail) {
            return path;
        }
    }
    return NULL;
}

dgram_path_t *dgram_routes_add(dgram_peer_t *peer, uint8_t local_rail, dgram_path_end_t remote,
                               size_t remote_packet_bytes)
{
    const dgram_contact_rail_t *ours = &peer->node->config.contact.rail[local_rail];
    dgram_path_t *path = malloc(sizeof *path);
    if (path != NULL) {
        dgram_path_end_t local = {.rail = local_rail, .card = ours->traits.card};
        dgram_path_init(path, local, remote, dgram_min(ours->packet_bytes, remote_packet_bytes));
        dgram_list_append(&peer->paths, &path->link);
    }
    return path;
}

/* False for want of memory. */
static bool add_candidate(dgram_peer_t *peer, const dgram_contact_t *contact,
                          const dgram_pair_t *pair)
{
    const dgram_contact_rail_t *theirs = &contact->rail[pair->remote_rail];
    dgram_path_end_t remote = {.rail = pair->remote_rail, .card = theirs->traits.card};
    dgram_path_t *path = dgram_routes_find(peer, pair->local_rail, pair->remote_rail);
    if (path == NULL) {
        path = dgram_routes_add(peer, pair->local_rail, remote, theirs->packet_bytes);
    }
    dgram_link_t *link = peer->node->link;
    for (unsigned channel = 0; path != NULL && channel < DGRAM_CHANNEL_KINDS; channel++) {
        if (path->destination[channel] == DGRAM_NO_DESTINATION) {
            path->destination[channel] =
                link->resolve(link, pair->local_rail, &theirs->address[channel]);
        }
    }
    return path != NULL;
}

static bool candidates_seem_dead(const dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *path = dgram_path_of(link);
        if (path->in_use || (!path->stalled && path->attempts < ROUNDS_BEFORE_ALL_CANDIDATES)) {
            return false;
        }
    }
    return true;
}

void dgram_routes_search(dgram_peer_t *peer)
{
    if (peer->state != DGRAM_PEER_OPEN || peer->contact == NULL ||
        peer->search == DGRAM_SEARCH_ALL ||
        (peer->search == DGRAM_SEARCH_LIKELY && !candidates_seem_dead(peer))) {
        return;
    }
    peer->search++;
    dgram_contact_t contact;
    dgram_pair_t pairs[DGRAM_PAIRS_MAX];
    (void)dgram_contact_read(peer->contact, peer->contact_bytes, &contact);
    size_t count = dgram_pair_rails(&peer->node->config.contact, &contact, peer->same_host, pairs);
    for (size_t i = 0; i < count; i++) {
        bool wanted = pairs[i].likely || (peer->search == DGRAM_SEARCH_ALL && i < CANDIDATES_MAX);
        if (wanted && !add_candidate(peer, &contact, &pairs[i])) {
            dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
            return;
        }
    }
}

bool dgram_routes_shadowed(const dgram_peer_t *peer, const dgram_path_t *path)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *other = dgram_path_of(link);
        if (other == path) {
            break;
        }
        if (other->in_use &&
            (other->local.card == path->local.card || other->remote.card == path->remote.card ||
             peer->node->config.contact.rail[other->local.rail].traits.loopback)) {
            return true;
        }
    }
    return false;
}

static void fail_over(dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        if (!path->in_use && path->flight.packets > 0) {
            dgram_flight_abandon(&path->flight, &peer->resends);
            peer->node->counters.failovers++;
        }
    }
}

void dgram_routes_elect(dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_of(link)->in_use = false;
    }
    peer->favourite = NULL;
    peer->paths_in_use = 0;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_t *path = dgram_path_of(link);
        path->in_use =
            dgram_path_proven(path) && !path->stalled && !dgram_routes_shadowed(peer, path);
        if (path->in_use && peer->paths_in_use++ == 0) {
            peer->favourite = path;
        }
    }
    /* With nowhere else to go, data stays in flight: the peer may only be slow to read it. */
    if (peer->favourite != NULL) {
        peer->reachable = true;
        fail_over(peer);
    }
    dgram_routes_announce(peer);
}

void dgram_routes_announce(const dgram_peer_t *peer)
{
    dgram_link_t *link = peer->node->link;
    if (link->paths_changed != NULL) {
        link->paths_changed(link, peer);
    }
}
