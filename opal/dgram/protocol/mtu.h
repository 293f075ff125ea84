/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The largest packet that a path passes, found by probes and with no need for ICMP, in the manner
 * of RFC 8899. The ceiling is tried first, and a binary search follows only if it fails. Probes go
 * out beside data, so an idle path costs nothing.
 */
#ifndef DGRAM_MTU_H
#define DGRAM_MTU_H

#include "opal/dgram/protocol/wire.h"

typedef struct dgram_mtu {
    uint16_t bytes;   /* known to pass */
    uint16_t limit;   /* anything larger is taken to fail, until the search starts again */
    uint16_t ceiling; /* what both ends' interfaces allow */
    uint16_t lost_bytes;
    uint8_t losses; /* of packets of `lost_bytes` or more, since one passed */
    uint8_t tries;
    uint8_t searches;
    dgram_time_t probe_at;
} dgram_mtu_t;

void dgram_mtu_init(dgram_mtu_t *mtu, size_t ceiling);

/* The size of the probe to send now, or 0. `patience` is how long its reply may take. */
uint16_t dgram_mtu_next_probe(dgram_mtu_t *mtu, dgram_time_t patience, dgram_time_t now);

void dgram_mtu_probe_answered(dgram_mtu_t *mtu, uint16_t bytes);
void dgram_mtu_packet_acked(dgram_mtu_t *mtu, uint16_t bytes);

/* Call once per loss event. Returns true at a black hole, and falls back to the base size. */
bool dgram_mtu_packet_lost(dgram_mtu_t *mtu, uint16_t bytes);

static inline bool dgram_mtu_probe_due(const dgram_mtu_t *mtu, dgram_time_t now)
{
    return mtu->bytes < mtu->ceiling && now >= mtu->probe_at;
}

#endif
