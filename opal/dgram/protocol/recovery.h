/* SPDX-License-Identifier: BSD-3-Clause */

/* What an acknowledgement, or its absence, means for a peer's streams and a path's windows. */
#ifndef DGRAM_RECOVERY_H
#define DGRAM_RECOVERY_H

#include "opal/dgram/protocol/peer.h"

/*
 * `arrived_at` is 0 if the ACK may have lain unread for long. Returns false, and does nothing, if
 * it speaks of what was never sent.
 */
bool dgram_recovery_take_ack(dgram_peer_t *peer, dgram_path_t *path, const dgram_ack_t *ack,
                             dgram_time_t arrived_at, dgram_time_t now);

/* Queues for resending whatever has become overdue. */
void dgram_recovery_expire(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now);

#endif
