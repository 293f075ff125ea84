/* SPDX-License-Identifier: BSD-3-Clause */

/* Which of our rails to try against which of a peer's, and in what order. */
#ifndef DGRAM_PAIRING_H
#define DGRAM_PAIRING_H

#include "opal/dgram/protocol/contact.h"

#define DGRAM_PAIRS_MAX (DGRAM_RAILS_MAX * DGRAM_RAILS_MAX)

typedef struct dgram_pair {
    uint8_t local_rail;
    uint8_t remote_rail;
    bool likely; /* try it at once; the others only if none of these works */
    uint64_t merit;
} dgram_pair_t;

/* Fills `pairs`, best first, and returns how many there are. No two likely pairs share a card. */
size_t dgram_pair_rails(const dgram_contact_t *local, const dgram_contact_t *remote, bool same_host,
                        dgram_pair_t pairs[DGRAM_PAIRS_MAX]);

#endif
