/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Time passing: retries, and the verdict on a silent peer.
 *
 * The only sign of life is that the peer acknowledges something new, which takes both directions
 * and both channels. Only a peer that something waits on is asked for one.
 */
#ifndef DGRAM_LIVENESS_H
#define DGRAM_LIVENESS_H

#include "opal/dgram/protocol/peer.h"

/* For how long a peer may now be silent. */
dgram_time_t dgram_liveness_timeout(const dgram_node_t *node);

/* Runs the timers that are due. Hand the node what has arrived first, ACKs above all. */
void dgram_liveness_expire(dgram_node_t *node, dgram_time_t now);

/* Takes note of what now waits on the peer, and starts the search for a path if it needs one. */
void dgram_liveness_review(dgram_peer_t *peer, dgram_time_t now);

/* Sets the peer's timer. Call it once there is nothing more to send. */
void dgram_liveness_schedule(dgram_peer_t *peer, dgram_time_t now);

/* Says that the caller waits to hear from the peer, until the round after the next begins. */
void dgram_liveness_await(dgram_peer_t *peer, dgram_time_t now);
void dgram_liveness_next_round(dgram_node_t *node);

/*
 * Closing. After the first call, silence is borne only briefly. It returns true once all data has
 * been acknowledged or given up, and then queues the goodbyes.
 */
bool dgram_liveness_close(dgram_node_t *node, dgram_time_t now);

/*
 * Notes an error on the paths that use `destination`, or on all of the rail's if there is none.
 * `remote` marks a complaint from the network. Returns the peer concerned, if there is just one.
 */
dgram_peer_t *dgram_liveness_fault(dgram_node_t *node, uint8_t rail,
                                   dgram_destination_t destination, int error, bool remote);

#endif
