/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory that others may reach. An address from the wire is never used as a pointer. */
#ifndef DGRAM_REGIONS_H
#define DGRAM_REGIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct dgram_region {
    uint64_t key; /* a serial number, so that an old key fits no later region, and then a slot */
    uint8_t *base;
    size_t bytes;
    uint32_t loans;    /* replies that may still be resent from this memory */
    uint8_t *visitors; /* by peer handle, a bit for each peer that has been here */
    size_t visitor_bytes;
} dgram_region_t;

/* Start it as {0}. */
typedef struct dgram_regions {
    dgram_region_t **slots;
    uint32_t slot_count;
    uint32_t serial;
} dgram_regions_t;

/* NULL for want of memory. */
dgram_region_t *dgram_regions_add(dgram_regions_t *regions, uint8_t *base, size_t bytes);

/* Makes the key useless. The caller frees the region, once it has no loans. */
void dgram_regions_remove(dgram_regions_t *regions, const dgram_region_t *region);
void dgram_region_free(dgram_region_t *region);
void dgram_regions_destroy(dgram_regions_t *regions);

/* The region with this key, if the whole range lies in it; otherwise NULL. */
dgram_region_t *dgram_regions_find(const dgram_regions_t *regions, uint64_t key, uint64_t address,
                                   uint64_t bytes);

/* False for want of memory. */
bool dgram_region_add_visitor(dgram_region_t *region, uint32_t handle);

static inline bool dgram_region_has_visitor(const dgram_region_t *region, uint32_t handle)
{
    return handle / 8 < region->visitor_bytes && (region->visitors[handle / 8] >> handle % 8 & 1);
}

/* For an address that dgram_regions_find() has accepted. */
static inline uint8_t *dgram_region_at(const dgram_region_t *region, uint64_t address)
{
    return region->base + (address - (uintptr_t)region->base);
}

#endif
