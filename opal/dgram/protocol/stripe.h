/* SPDX-License-Identifier: BSD-3-Clause */

/* Which path carries a peer's next train. */
#ifndef DGRAM_STRIPE_H
#define DGRAM_STRIPE_H

#include "opal/dgram/protocol/peer.h"

typedef struct dgram_choice {
    dgram_path_t *path;
    size_t bytes; /* the most payload to send; 0 if nothing should be sent now */
    bool filler;  /* send no data, only bulk to measure the path by */
} dgram_choice_t;

dgram_choice_t dgram_stripe_choose(dgram_peer_t *peer, uint64_t backlog, dgram_time_t now);

#endif
