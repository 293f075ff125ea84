/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets out: which peer sends next. */
#ifndef DGRAM_OUTPUT_H
#define DGRAM_OUTPUT_H

#include "opal/dgram/protocol/peer.h"

/*
 * Sends the ACKs and probes that are owed, then one train. Peers take turns, and the work is
 * bounded, so that the caller can read ACKs in between. Returns whether calling again would help;
 * if not, what is left in dgram_node_has_output() waits for send credits.
 */
bool dgram_output(dgram_node_t *node, dgram_time_t now);

/* The same for one peer, out of turn. */
bool dgram_output_peer(dgram_peer_t *peer, dgram_time_t now);

/* Whether a message of this size, queued now, would leave whole at dgram_output_peer(). */
bool dgram_output_is_clear(dgram_peer_t *peer, size_t message_bytes, dgram_time_t now);

#endif
