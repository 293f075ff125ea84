/* SPDX-License-Identifier: BSD-3-Clause */

/* A channel's operations, and the one mapping that holds their buffers. */
#include "opal/dgram/fabric/poison.h"
#include "opal/dgram/fabric/private.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CACHE_LINE_BYTES 64
/* Faults of no operation that can wait for a poll. While none is free, the CQ is not read. */
#define NOTICES 32

static size_t whole_lines(size_t bytes)
{
    return (bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
}

typedef struct pool {
    dgram_list_t *home;
    size_t count;
    size_t prefix_bytes;
    size_t buffer_bytes;
} pool_t;

static bool map_buffers(dgram_setup_t *setup, dgram_channel_t *channel, size_t bytes)
{
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return dgram_setup_fail(setup, channel->name, "mapping the buffers", -errno);
    }
    /* Pages cost nothing until they are used, unless one huge page brings them all in. */
    (void)madvise(start, bytes, MADV_NOHUGEPAGE);
    channel->buffers = start;
    channel->buffers_bytes = bytes;
    return true;
}

static bool register_buffers(dgram_setup_t *setup, dgram_channel_t *channel)
{
    const dgram_rail_t *rail = channel->rail;
    if ((rail->info->domain_attr->mr_mode & FI_MR_LOCAL) == 0) {
        return true;
    }
    struct fid_mr *region = NULL;
    uint64_t key = channel->kind;
    if (!dgram_setup_check(setup, channel->name, "fi_mr_reg",
                           fi_mr_reg(rail->domain, channel->buffers, channel->buffers_bytes,
                                     FI_SEND | FI_RECV, 0, key, 0, &region, NULL))) {
        return false;
    }
    channel->region = region;
    channel->descriptor = fi_mr_desc(region);
    return true;
}

bool dgram_buffers_create(dgram_setup_t *setup, dgram_channel_t *channel)
{
    const pool_t pools[] = {
        {&channel->free_sends, channel->lengths.tx, whole_lines(channel->send_prefix_bytes),
         whole_lines(channel->limits.train_bytes)},
        {&channel->idle_receives, channel->lengths.rx, whole_lines(channel->receive_prefix_bytes),
         whole_lines(channel->receive_buffer_bytes)},
        {&channel->free_notices, NOTICES, 0, 0},
    };
    const pool_t *end = pools + sizeof pools / sizeof *pools;
    size_t count = 0;
    size_t bytes = 0;
    for (const pool_t *pool = pools; pool < end; pool++) {
        count += pool->count;
        bytes += pool->count * (pool->prefix_bytes + pool->buffer_bytes);
    }
    channel->operations = calloc(count, sizeof *channel->operations);
    if (channel->operations == NULL) {
        return dgram_setup_fail(setup, channel->name, "allocating the queues", -FI_ENOMEM);
    }
    if (!map_buffers(setup, channel, bytes)) {
        return false;
    }
    dgram_operation_t *operation = channel->operations;
    uint8_t *next = channel->buffers;
    for (const pool_t *pool = pools; pool < end; pool++) {
        for (size_t i = 0; i < pool->count; i++, operation++) {
            operation->home = pool->home;
            operation->packet = next + pool->prefix_bytes;
            operation->destination = DGRAM_NO_DESTINATION;
            dgram_list_append(pool->home, &operation->link);
            next = operation->packet + pool->buffer_bytes;
        }
    }
    return register_buffers(setup, channel);
}

void dgram_buffers_destroy(dgram_channel_t *channel)
{
    if (channel->region != NULL) {
        (void)fi_close(&channel->region->fid);
    }
    if (channel->buffers != NULL) {
        ASAN_UNPOISON_MEMORY_REGION(channel->buffers, channel->buffers_bytes);
        (void)munmap(channel->buffers, channel->buffers_bytes);
    }
    free(channel->operations);
}
