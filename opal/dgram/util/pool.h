/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Recycles blocks in power-of-two sizes, last in first out, so that a busy buffer stays in the
 * cache and malloc() never returns its pages to the kernel. Idle blocks are poisoned under ASan.
 * Not thread-safe. Start a pool as {0}.
 */
#ifndef DGRAM_POOL_H
#define DGRAM_POOL_H

#include <stddef.h>

#define DGRAM_POOL_CLASSES 32

typedef struct dgram_pool {
    struct dgram_idle_block *idle[DGRAM_POOL_CLASSES];
    size_t idle_bytes;
    size_t used_bytes;
} dgram_pool_t;

/* The size of the block that a request for `bytes` gets. */
size_t dgram_pool_block_bytes(size_t bytes);

/* An uninitialised block, or NULL. `bytes` is at most 1 GiB. */
void *dgram_pool_get(dgram_pool_t *pool, size_t bytes);

/* `bytes` is what the block was asked for with. */
void dgram_pool_put(dgram_pool_t *pool, void *block, size_t bytes);

/* Frees the idle blocks. Every block must have been put back. */
void dgram_pool_drain(dgram_pool_t *pool);

#endif
