/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fabric/destinations.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_ROOM 16
#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

static uint8_t *bytes_of(const dgram_destinations_t *table, dgram_destination_t destination)
{
    return table->addresses + (size_t)destination * table->address_bytes;
}

static uint32_t hash(const uint8_t *bytes, size_t length)
{
    uint32_t value = FNV_BASIS;
    for (size_t i = 0; i < length; i++) {
        value = (value ^ bytes[i]) * FNV_PRIME;
    }
    return value ^ value >> 16;
}

/* The slot that holds the address, or the empty one where it belongs. */
static dgram_destination_t *find_slot(const dgram_destinations_t *table, const uint8_t *bytes)
{
    for (uint32_t i = hash(bytes, table->address_bytes);; i++) {
        dgram_destination_t *slot = &table->index[i & (2 * table->room - 1)];
        if (*slot == DGRAM_NO_DESTINATION ||
            memcmp(bytes_of(table, *slot), bytes, table->address_bytes) == 0) {
            return slot;
        }
    }
}

dgram_address_t dgram_destinations_address(const dgram_destinations_t *table,
                                           dgram_destination_t destination)
{
    dgram_address_t address = {.length = table->address_bytes};
    memcpy(address.bytes, bytes_of(table, destination), address.length);
    return address;
}

dgram_destination_t dgram_destinations_find(const dgram_destinations_t *table,
                                            const dgram_address_t *address)
{
    return table->count == 0 || address->length != table->address_bytes
               ? DGRAM_NO_DESTINATION
               : *find_slot(table, address->bytes);
}

static bool grow_entries(dgram_destinations_t *table, uint32_t room)
{
    uint8_t *addresses = reallocarray(table->addresses, room, table->address_bytes);
    if (addresses == NULL) {
        return false;
    }
    table->addresses = addresses;
    fi_addr_t *fi_addr = reallocarray(table->fi_addr, room, sizeof *fi_addr);
    if (fi_addr == NULL) {
        return false;
    }
    table->fi_addr = fi_addr;
    return true;
}

bool dgram_destinations_reserve(dgram_destinations_t *table, uint8_t address_bytes)
{
    if (table->count < table->room) {
        return true;
    }
    table->address_bytes = address_bytes;
    uint32_t room = table->room == 0 ? FIRST_ROOM : 2 * table->room;
    size_t index_bytes = 2 * (size_t)room * sizeof *table->index;
    dgram_destination_t *index = grow_entries(table, room) ? malloc(index_bytes) : NULL;
    if (index == NULL) {
        return false;
    }
    memset(index, UINT8_MAX, index_bytes); /* DGRAM_NO_DESTINATION */
    free(table->index);
    table->index = index;
    table->room = room;
    for (uint32_t i = 0; i < table->count; i++) {
        *find_slot(table, bytes_of(table, i)) = i;
    }
    return true;
}

dgram_destination_t dgram_destinations_add(dgram_destinations_t *table,
                                           const dgram_address_t *address, fi_addr_t fi_addr)
{
    memcpy(bytes_of(table, table->count), address->bytes, table->address_bytes);
    table->fi_addr[table->count] = fi_addr;
    *find_slot(table, address->bytes) = table->count;
    return table->count++;
}

void dgram_destinations_free(dgram_destinations_t *table)
{
    free(table->addresses);
    free(table->fi_addr);
    free(table->index);
    *table = (dgram_destinations_t){0};
}
