/* SPDX-License-Identifier: BSD-3-Clause */

/* Looking at the network for its own sake, with no message to send. */
#ifndef DGRAM_SURVEY_H
#define DGRAM_SURVEY_H

#include "opal/dgram/transport/transport.h"

/* If each of `hosts` in a ring seeks this many of those after it, every pair is covered once. */
static inline size_t dgram_survey_share(size_t place, size_t hosts)
{
    return place < hosts / 2 ? hosts / 2 : (hosts - 1) / 2;
}

/*
 * Probes until each peer has a proven path, or `patience` has passed. Returns how many have none.
 * Silence loses no peer. Nothing is delivered meanwhile.
 */
size_t dgram_survey_seek(dgram_transport_t *transport, dgram_peer_t *const *peers, size_t count,
                         dgram_time_t patience);

/*
 * Returns the number of paths in use, and copies the one that carries small messages. If there is
 * none it copies the nearest miss, or zeros. The copy's pointers must not be followed.
 */
unsigned dgram_survey_path(dgram_transport_t *transport, const dgram_peer_t *peer,
                           dgram_path_t *copy);

/* Says that the peer's host is known to answer, so that only peer_timeout applies to the peer. */
void dgram_survey_vouch(dgram_transport_t *transport, dgram_peer_t *peer);

/* This end's rails, with their names. */
const dgram_contact_t *dgram_survey_rails(const dgram_transport_t *transport);

#endif
