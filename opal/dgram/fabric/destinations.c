/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fabric/destinations.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_ROOM 16
#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

static uint32_t hash(const dgram_address_t *address)
{
    uint32_t value = FNV_BASIS;
    for (size_t i = 0; i < address->length; i++) {
        value = (value ^ address->bytes[i]) * FNV_PRIME;
    }
    return value ^ value >> 16;
}

/* The slot that holds the address, or the empty one where it belongs. */
static dgram_destination_t *find_slot(const dgram_destinations_t *table,
                                      const dgram_address_t *address)
{
    for (uint32_t i = hash(address);; i++) {
        dgram_destination_t *slot = &table->index[i & (2 * table->room - 1)];
        if (*slot == DGRAM_NO_DESTINATION) {
            return slot;
        }
        const dgram_address_t *other = &table->entry[*slot].address;
        if (other->length == address->length &&
            memcmp(other->bytes, address->bytes, address->length) == 0) {
            return slot;
        }
    }
}

dgram_destination_t dgram_destinations_find(const dgram_destinations_t *table,
                                            const dgram_address_t *address)
{
    return table->count == 0 ? DGRAM_NO_DESTINATION : *find_slot(table, address);
}

bool dgram_destinations_reserve(dgram_destinations_t *table)
{
    if (table->count < table->room) {
        return true;
    }
    uint32_t room = table->room == 0 ? FIRST_ROOM : 2 * table->room;
    dgram_destination_entry_t *entry = reallocarray(table->entry, room, sizeof *entry);
    if (entry == NULL) {
        return false;
    }
    table->entry = entry;
    size_t index_bytes = 2 * (size_t)room * sizeof *table->index;
    dgram_destination_t *index = malloc(index_bytes);
    if (index == NULL) {
        return false;
    }
    memset(index, UINT8_MAX, index_bytes); /* DGRAM_NO_DESTINATION */
    free(table->index);
    table->index = index;
    table->room = room;
    for (uint32_t i = 0; i < table->count; i++) {
        *find_slot(table, &entry[i].address) = i;
    }
    return true;
}

dgram_destination_t dgram_destinations_add(dgram_destinations_t *table,
                                           const dgram_address_t *address, fi_addr_t fi_addr)
{
    table->entry[table->count] = (dgram_destination_entry_t){fi_addr, *address};
    *find_slot(table, address) = table->count;
    return table->count++;
}

void dgram_destinations_free(dgram_destinations_t *table)
{
    free(table->entry);
    free(table->index);
    *table = (dgram_destinations_t){0};
}
