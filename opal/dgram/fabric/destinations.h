/* SPDX-License-Identifier: BSD-3-Clause */

/* A rail's numbered destinations, which can be found by number or by address. */
#ifndef DGRAM_DESTINATIONS_H
#define DGRAM_DESTINATIONS_H

#include "opal/dgram/util/address.h"

#include <rdma/fabric.h>
#include <stdbool.h>

/* Start it as {0}. All of its addresses have one length. */
typedef struct dgram_destinations {
    uint32_t count;
    uint32_t room; /* a power of two */
    uint8_t address_bytes;
    uint8_t *addresses; /* end to end */
    fi_addr_t *fi_addr;
    dgram_destination_t *index; /* a hash table of 2 * room slots, probed linearly */
} dgram_destinations_t;

dgram_address_t dgram_destinations_address(const dgram_destinations_t *table,
                                           dgram_destination_t destination);
dgram_destination_t dgram_destinations_find(const dgram_destinations_t *table,
                                            const dgram_address_t *address);

/* Makes sure that the next add has room. */
bool dgram_destinations_reserve(dgram_destinations_t *table, uint8_t address_bytes);
dgram_destination_t dgram_destinations_add(dgram_destinations_t *table,
                                           const dgram_address_t *address, fi_addr_t fi_addr);
void dgram_destinations_free(dgram_destinations_t *table);

#endif
