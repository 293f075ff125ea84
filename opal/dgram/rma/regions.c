/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/regions.h"

#include <stdlib.h>
#include <string.h>

static bool find_free_slot(dgram_regions_t *regions, uint32_t *slot)
{
    for (*slot = 0; *slot < regions->slot_count; ++*slot) {
        if (regions->slots[*slot] == NULL) {
            return true;
        }
    }
    dgram_region_t **slots = reallocarray(regions->slots, *slot + 1, sizeof(dgram_region_t *));
    if (slots == NULL) {
        return false;
    }
    regions->slots = slots;
    regions->slot_count++;
    return true;
}

dgram_region_t *dgram_regions_add(dgram_regions_t *regions, uint8_t *base, size_t bytes)
{
    uint32_t slot = 0;
    dgram_region_t *region = calloc(1, sizeof *region);
    if (region == NULL || !find_free_slot(regions, &slot)) {
        free(region);
        return NULL;
    }
    region->key = (uint64_t)++regions->serial << 32 | slot;
    region->base = base;
    region->bytes = bytes;
    regions->slots[slot] = region;
    return region;
}

void dgram_regions_remove(dgram_regions_t *regions, const dgram_region_t *region)
{
    regions->slots[(uint32_t)region->key] = NULL;
}

void dgram_region_free(dgram_region_t *region)
{
    free(region->visitors);
    free(region);
}

void dgram_regions_destroy(dgram_regions_t *regions)
{
    for (uint32_t slot = 0; slot < regions->slot_count; slot++) {
        if (regions->slots[slot] != NULL) {
            dgram_region_free(regions->slots[slot]);
        }
    }
    free(regions->slots);
}

dgram_region_t *dgram_regions_find(const dgram_regions_t *regions, uint64_t key, uint64_t address,
                                   uint64_t bytes)
{
    uint32_t slot = (uint32_t)key;
    dgram_region_t *region = slot < regions->slot_count ? regions->slots[slot] : NULL;
    if (region == NULL || region->key != key) {
        return NULL;
    }
    uint64_t offset = address - (uintptr_t)region->base; /* huge if the address lies below */
    return offset <= region->bytes && bytes <= region->bytes - offset ? region : NULL;
}

bool dgram_region_add_visitor(dgram_region_t *region, uint32_t handle)
{
    size_t needed = handle / 8 + 1;
    if (needed > region->visitor_bytes) {
        uint8_t *visitors = realloc(region->visitors, needed);
        if (visitors == NULL) {
            return false;
        }
        memset(visitors + region->visitor_bytes, 0, needed - region->visitor_bytes);
        region->visitors = visitors;
        region->visitor_bytes = needed;
    }
    region->visitors[handle / 8] |= (uint8_t)(1U << handle % 8);
    return true;
}
