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
    slots[regions->slot_count++] = NULL;
    return true;
}

dgram_region_t *dgram_regions_add(dgram_regions_t *regions, dgram_memory_t range,
                                  const struct dgram_arithmetic *arithmetic)
{
    uint32_t slot = 0;
    dgram_region_t *region = malloc(sizeof *region);
    if (region == NULL || !find_free_slot(regions, &slot)) {
        free(region);
        return NULL;
    }
    *region =
        (dgram_region_t){.key = (uint64_t)++regions->serial << 32 | slot, .arithmetic = arithmetic};
    dgram_list_init(&region->lent);
    if (dgram_region_attach(region, range) != DGRAM_ATTACH_OK) {
        dgram_region_free(region);
        return NULL;
    }
    regions->slots[slot] = region;
    return region;
}

void dgram_regions_remove(dgram_regions_t *regions, const dgram_region_t *region)
{
    regions->slots[(uint32_t)region->key] = NULL;
}

void dgram_region_free(dgram_region_t *region)
{
    free(region->ranges);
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

dgram_region_t *dgram_regions_find(const dgram_regions_t *regions, uint64_t key)
{
    uint32_t slot = (uint32_t)key;
    dgram_region_t *region = slot < regions->slot_count ? regions->slots[slot] : NULL;
    return region != NULL && region->key == key ? region : NULL;
}

static uint64_t start_of(dgram_memory_t range)
{
    return (uintptr_t)range.base;
}

static uint64_t end_of(dgram_memory_t range)
{
    return start_of(range) + range.bytes;
}

static bool overlap(dgram_memory_t a, dgram_memory_t b)
{
    return start_of(a) < end_of(b) && start_of(b) < end_of(a);
}

/* How many ranges start at or before `address`. */
static size_t count_up_to(const dgram_region_t *region, uint64_t address)
{
    size_t low = 0;
    size_t high = region->range_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (start_of(region->ranges[middle]) <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

dgram_attach_t dgram_region_attach(dgram_region_t *region, dgram_memory_t range)
{
    if (range.bytes == 0) {
        return DGRAM_ATTACH_OK;
    }
    size_t place = count_up_to(region, start_of(range));
    for (size_t i = place > 0 ? place - 1 : 0; i <= place && i < region->range_count; i++) {
        if (overlap(region->ranges[i], range)) {
            return DGRAM_ATTACH_OVERLAPS;
        }
    }
    dgram_memory_t *ranges = reallocarray(region->ranges, region->range_count + 1, sizeof range);
    if (ranges == NULL) {
        return DGRAM_ATTACH_NO_MEMORY;
    }
    memmove(ranges + place + 1, ranges + place, (region->range_count++ - place) * sizeof range);
    ranges[place] = range;
    region->ranges = ranges;
    return DGRAM_ATTACH_OK;
}

dgram_memory_t dgram_region_detach(dgram_region_t *region, const uint8_t *base)
{
    size_t next = count_up_to(region, (uintptr_t)base);
    if (next == 0 || region->ranges[next - 1].base != base) {
        return (dgram_memory_t){0};
    }
    dgram_memory_t range = region->ranges[next - 1];
    memmove(region->ranges + next - 1, region->ranges + next,
            (region->range_count-- - next) * sizeof range);
    return range;
}

bool dgram_region_lends_from(const dgram_region_t *region, dgram_memory_t range)
{
    DGRAM_LIST_FOREACH (link, &region->lent) {
        if (overlap(DGRAM_CONTAINER(link, dgram_lent_range_t, link)->range, range)) {
            return true;
        }
    }
    return false;
}

uint8_t *dgram_region_search(const dgram_region_t *region, uint64_t address, uint64_t bytes)
{
    size_t next = count_up_to(region, address);
    if (next == 0 || address + bytes < address) {
        return NULL;
    }
    dgram_memory_t first = region->ranges[next - 1];
    /* An access may run on into a range that begins where the last one ends. */
    for (uint64_t end = end_of(first); end < address + bytes; end += region->ranges[next++].bytes) {
        if (next == region->range_count || start_of(region->ranges[next]) != end) {
            return NULL;
        }
    }
    return first.base + (address - start_of(first));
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
