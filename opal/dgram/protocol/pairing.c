/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/pairing.h"

#include <stdlib.h>

/* What the addresses alone say of a pair, worst first. */
typedef enum prospect {
    PROSPECT_NONE,
    PROSPECT_OWN_ADDRESS, /* such as a docker0 on every host: packets would come straight back */
    PROSPECT_ROUTED,
    PROSPECT_SAME_SUBNET,
    PROSPECT_LOOPBACK,
} prospect_t;

#define PROSPECT_SHIFT 48
#define SPEED_SHIFT 16

static bool same_prefix(const uint8_t *a, const uint8_t *b, unsigned bits)
{
    unsigned whole = bits / 8;
    return memcmp(a, b, whole) == 0 &&
           (bits % 8 == 0 || (a[whole] ^ b[whole]) >> (8 - bits % 8) == 0);
}

static bool has_address(const dgram_contact_t *contact, const dgram_rail_traits_t *wanted)
{
    for (unsigned i = 0; i < contact->rail_count; i++) {
        const dgram_rail_traits_t *own = &contact->rail[i].traits;
        if (own->family == wanted->family && memcmp(own->ip, wanted->ip, sizeof own->ip) == 0) {
            return true;
        }
    }
    return false;
}

/* Rails are ranked with loopback last. */
static bool only_loopback(const dgram_contact_t *contact)
{
    return contact->rail[0].traits.loopback;
}

static prospect_t prospect_of(const dgram_contact_t *local, const dgram_contact_t *remote,
                              const dgram_pair_t *pair, bool same_host)
{
    const dgram_rail_traits_t *ours = &local->rail[pair->local_rail].traits;
    const dgram_rail_traits_t *theirs = &remote->rail[pair->remote_rail].traits;
    if (ours->family != theirs->family || ours->loopback != theirs->loopback) {
        return PROSPECT_NONE;
    }
    if (ours->loopback) {
        if (same_host) {
            return PROSPECT_LOOPBACK;
        }
        return only_loopback(local) && only_loopback(remote) ? PROSPECT_OWN_ADDRESS : PROSPECT_NONE;
    }
    if (ours->family == DGRAM_FAMILY_OPAQUE) {
        return PROSPECT_ROUTED;
    }
    if (!same_host && has_address(local, theirs)) {
        return PROSPECT_OWN_ADDRESS;
    }
    return same_prefix(ours->ip, theirs->ip, ours->prefix_bits) ? PROSPECT_SAME_SUBNET
                                                                : PROSPECT_ROUTED;
}

/* Both ends reckon alike, so that they pick the same pairs and replies can carry ACKs. */
static uint64_t merit_of(const dgram_contact_t *local, const dgram_contact_t *remote,
                         const dgram_pair_t *pair, prospect_t prospect)
{
    uint64_t megabits = dgram_min(local->rail[pair->local_rail].traits.megabits,
                                  remote->rail[pair->remote_rail].traits.megabits);
    unsigned ranks = pair->local_rail + pair->remote_rail;
    unsigned tie_break = local->key < remote->key ? pair->local_rail : pair->remote_rail;
    return (uint64_t)prospect << PROSPECT_SHIFT | megabits << SPEED_SHIFT |
           (UINT16_MAX - ranks * DGRAM_RAILS_MAX - tie_break);
}

static int by_falling_merit(const void *left, const void *right)
{
    const dgram_pair_t *a = left;
    const dgram_pair_t *b = right;
    return (a->merit < b->merit) - (a->merit > b->merit);
}

/* A second rail is tried unasked only if it looks as good as the first. */
static void mark_likely(const dgram_contact_t *local, const dgram_contact_t *remote,
                        dgram_pair_t *pairs, size_t count)
{
    unsigned local_cards = 0;
    unsigned remote_cards = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned ours = 1U << local->rail[pairs[i].local_rail].traits.card;
        unsigned theirs = 1U << remote->rail[pairs[i].remote_rail].traits.card;
        pairs[i].likely = pairs[i].merit >> PROSPECT_SHIFT == pairs[0].merit >> PROSPECT_SHIFT &&
                          !(local_cards & ours) && !(remote_cards & theirs);
        if (pairs[i].likely) {
            local_cards |= ours;
            remote_cards |= theirs;
        }
    }
}

size_t dgram_pair_rails(const dgram_contact_t *local, const dgram_contact_t *remote, bool same_host,
                        dgram_pair_t pairs[DGRAM_PAIRS_MAX])
{
    size_t count = 0;
    for (uint8_t ours = 0; ours < local->rail_count; ours++) {
        for (uint8_t theirs = 0; theirs < remote->rail_count; theirs++) {
            dgram_pair_t pair = {.local_rail = ours, .remote_rail = theirs};
            prospect_t prospect = prospect_of(local, remote, &pair, same_host);
            if (prospect != PROSPECT_NONE) {
                pair.merit = merit_of(local, remote, &pair, prospect);
                pairs[count++] = pair;
            }
        }
    }
    qsort(pairs, count, sizeof *pairs, by_falling_merit);
    mark_likely(local, remote, pairs, count);
    return count;
}
