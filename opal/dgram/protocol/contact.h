/* SPDX-License-Identifier: BSD-3-Clause */

/* A contact: the key and addresses that a process publishes, so that others can reach it. */
#ifndef DGRAM_CONTACT_H
#define DGRAM_CONTACT_H

#include "opal/dgram/protocol/wire.h"

typedef struct dgram_contact_rail {
    dgram_rail_traits_t traits; /* the name does not travel */
    uint16_t packet_bytes;
    dgram_address_t address[DGRAM_CHANNEL_KINDS];
} dgram_contact_rail_t;

typedef struct dgram_contact {
    uint64_t key;
    uint8_t rail_count;
    dgram_contact_rail_t rail[DGRAM_RAILS_MAX];
} dgram_contact_t;

/* No rail is longer on the wire than in memory. */
#define DGRAM_CONTACT_MAX_BYTES sizeof(dgram_contact_t)

/* Returns the length. In every version, the first byte is DGRAM_WIRE_VERSION. */
size_t dgram_contact_write(uint8_t *out, const dgram_contact_t *contact);

/* False for another version's contact, and for a malformed one. */
bool dgram_contact_read(const uint8_t *bytes, size_t length, dgram_contact_t *contact);

#endif
