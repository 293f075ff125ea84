/* SPDX-License-Identifier: BSD-3-Clause */

/* A peer's set of paths: finding candidates, electing those to use, and failing over. */
#ifndef DGRAM_ROUTES_H
#define DGRAM_ROUTES_H

#include "opal/dgram/protocol/peer.h"

dgram_path_t *dgram_routes_find(const dgram_peer_t *peer, uint8_t local_rail, uint8_t remote_rail);

/* A new path with no destinations yet, or NULL for want of memory. */
dgram_path_t *dgram_routes_add(dgram_peer_t *peer, uint8_t local_rail, dgram_path_end_t remote,
                               size_t remote_packet_bytes);

/* Adds the likely candidates, the first time; and all others, once those seem dead. */
void dgram_routes_search(dgram_peer_t *peer);

/* Call when a path is proven, stalls or recovers. Data on a stalled path moves to the others. */
void dgram_routes_elect(dgram_peer_t *peer);

/* Tells the layer above that the paths, or their packet sizes, have changed. */
void dgram_routes_announce(const dgram_peer_t *peer);

/* Whether a better path in use shares a card with this one, which could then add nothing. */
bool dgram_routes_shadowed(const dgram_peer_t *peer, const dgram_path_t *path);

#endif
