/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory that others may reach. An address from the wire is never used as a pointer. */
#ifndef DGRAM_REGIONS_H
#define DGRAM_REGIONS_H

#include "opal/dgram/util/list.h"

#include <stdint.h>

typedef struct dgram_memory {
    uint8_t *base;
    size_t bytes;
} dgram_memory_t;

/* Memory from which a reply may still be resent. */
typedef struct dgram_lent_range {
    dgram_list_t link;
    dgram_memory_t range;
} dgram_lent_range_t;

/* All that one key opens. */
typedef struct dgram_region {
    uint64_t key; /* a serial number, so that an old key fits no later region, and then a slot */
    dgram_memory_t *ranges; /* by address; none is empty, and none overlap */
    size_t range_count;
    const struct dgram_arithmetic *arithmetic; /* NULL if the region takes no batches */
    dgram_list_t lent;                         /* dgram_lent_range_t */
    uint8_t *visitors; /* by peer handle, a bit for each peer that has been here */
    size_t visitor_bytes;
} dgram_region_t;

/* Start it as {0}. */
typedef struct dgram_regions {
    dgram_region_t **slots;
    uint32_t slot_count;
    uint32_t serial;
} dgram_regions_t;

typedef enum dgram_attach {
    DGRAM_ATTACH_OK,
    DGRAM_ATTACH_OVERLAPS,
    DGRAM_ATTACH_NO_MEMORY,
} dgram_attach_t;

/* The range may be empty. NULL for want of memory. */
dgram_region_t *dgram_regions_add(dgram_regions_t *regions, dgram_memory_t range,
                                  const struct dgram_arithmetic *arithmetic);

/* Makes the key useless. The caller frees the region, once none of it is lent. */
void dgram_regions_remove(dgram_regions_t *regions, const dgram_region_t *region);
void dgram_region_free(dgram_region_t *region);
void dgram_regions_destroy(dgram_regions_t *regions);

/* The region with this key, or NULL. */
dgram_region_t *dgram_regions_find(const dgram_regions_t *regions, uint64_t key);

/* An empty range is ignored. */
dgram_attach_t dgram_region_attach(dgram_region_t *region, dgram_memory_t range);

/* Returns the range that started at `base`, or an empty one. It may still be lent. */
dgram_memory_t dgram_region_detach(dgram_region_t *region, const uint8_t *base);

bool dgram_region_lends_from(const dgram_region_t *region, dgram_memory_t range);

uint8_t *dgram_region_search(const dgram_region_t *region, uint64_t address, uint64_t bytes);

/* The memory at `address`, if there is a region and it has all `bytes`; otherwise NULL. */
static inline uint8_t *dgram_region_at(const dgram_region_t *region, uint64_t address,
                                       uint64_t bytes)
{
    if (region == NULL || region->range_count == 0) {
        return NULL;
    }
    const dgram_memory_t first = region->ranges[0];
    uint64_t offset = address - (uintptr_t)first.base; /* huge if the address lies below */
    return offset <= first.bytes && bytes <= first.bytes - offset
               ? first.base + offset
               : dgram_region_search(region, address, bytes);
}

/* False for want of memory. */
bool dgram_region_add_visitor(dgram_region_t *region, uint32_t handle);

static inline bool dgram_region_has_visitor(const dgram_region_t *region, uint32_t handle)
{
    return handle / 8 < region->visitor_bytes && (region->visitors[handle / 8] >> handle % 8 & 1);
}

#endif
