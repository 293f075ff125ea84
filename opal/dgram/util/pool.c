/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/pool.h"

#include "opal/dgram/util/units.h"

#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#define SMALLEST_BLOCK_BYTES 64
#define IDLE_BYTES_MAX (8 * DGRAM_MIB)

typedef struct dgram_idle_block {
    struct dgram_idle_block *next;
} idle_block_t;

static unsigned class_of(size_t bytes)
{
    return 64U - (unsigned)__builtin_clzll(dgram_max(bytes, SMALLEST_BLOCK_BYTES) - 1);
}

size_t dgram_pool_block_bytes(size_t bytes)
{
    return (size_t)1 << class_of(bytes);
}

static idle_block_t *take_idle(dgram_pool_t *pool, unsigned size_class)
{
    idle_block_t *block = pool->idle[size_class];
    ASAN_UNPOISON_MEMORY_REGION(block, (size_t)1 << size_class);
    pool->idle[size_class] = block->next;
    pool->idle_bytes -= (size_t)1 << size_class;
    return block;
}

void *dgram_pool_get(dgram_pool_t *pool, size_t bytes)
{
    unsigned size_class = class_of(bytes);
    size_t block_bytes = dgram_pool_block_bytes(bytes);
    assert(size_class < DGRAM_POOL_CLASSES);
    void *block = pool->idle[size_class] ? take_idle(pool, size_class) : malloc(block_bytes);
    if (block != NULL) {
        pool->used_bytes += block_bytes;
        ASAN_POISON_MEMORY_REGION((char *)block + bytes, block_bytes - bytes);
    }
    return block;
}

void dgram_pool_put(dgram_pool_t *pool, void *block, size_t bytes)
{
    size_t block_bytes = dgram_pool_block_bytes(bytes);
    assert(pool->used_bytes >= block_bytes);
    pool->used_bytes -= block_bytes;
    if (pool->idle_bytes + block_bytes > IDLE_BYTES_MAX) {
        free(block);
        return;
    }
    idle_block_t *idle = block;
    idle->next = pool->idle[class_of(bytes)];
    pool->idle[class_of(bytes)] = idle;
    pool->idle_bytes += block_bytes;
    ASAN_POISON_MEMORY_REGION(block, block_bytes);
}

void dgram_pool_drain(dgram_pool_t *pool)
{
    assert(pool->used_bytes == 0);
    for (unsigned size_class = 0; size_class < DGRAM_POOL_CLASSES; size_class++) {
        while (pool->idle[size_class] != NULL) {
            free(take_idle(pool, size_class));
        }
    }
}
