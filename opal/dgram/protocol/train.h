/* SPDX-License-Identifier: BSD-3-Clause */

/* Cuts a peer's streams into packets, laid back to back so that one system call sends them all. */
#ifndef DGRAM_TRAIN_H
#define DGRAM_TRAIN_H

#include "opal/dgram/protocol/stripe.h"

/* Sends one train, resends first. False if the channel had no credit. */
bool dgram_train_send(dgram_peer_t *peer, const dgram_choice_t *choice, dgram_time_t now);

/* Drops from the head of the resend queue what has been acknowledged since it was queued. */
void dgram_train_trim_resends(dgram_peer_t *peer);

#endif
