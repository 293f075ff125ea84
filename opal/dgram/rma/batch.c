/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/batch.h"

/* Small at first, since a process may have a batch open for each of thousands of targets. */
#define FIRST_CAPACITY_BYTES 512
#define GROWTH_FACTOR 4

static void free_buffer(const dgram_buffer_t *buffer, dgram_pool_t *pool)
{
    if (buffer->start != NULL) {
        dgram_pool_put(pool, buffer->start, buffer->capacity);
    }
}

static bool make_room(dgram_buffer_t *buffer, dgram_pool_t *pool, size_t more)
{
    if (buffer->bytes + more <= buffer->capacity) {
        return true;
    }
    size_t ample =
        dgram_clamp(GROWTH_FACTOR * buffer->capacity, FIRST_CAPACITY_BYTES, DGRAM_BATCH_BYTES);
    size_t capacity = dgram_pool_block_bytes(dgram_max(buffer->bytes + more, ample));
    uint8_t *start = dgram_pool_get(pool, capacity);
    if (start == NULL) {
        return false;
    }
    if (buffer->bytes > 0) {
        memcpy(start, buffer->start, buffer->bytes);
    }
    free_buffer(buffer, pool);
    buffer->start = start;
    buffer->capacity = capacity;
    return true;
}

bool dgram_batch_grow(dgram_batch_t *batch, dgram_pool_t *pool, dgram_demand_t demand)
{
    return make_room(&batch->entries, pool, DGRAM_ENTRY_HEAD_BYTES + demand.operand_bytes) &&
           make_room(&batch->results, pool, demand.results * sizeof(dgram_result_t));
}

void dgram_batch_free(dgram_batch_t *batch, dgram_pool_t *pool)
{
    free_buffer(&batch->entries, pool);
    free_buffer(&batch->results, pool);
}

void dgram_batch_deliver(const dgram_batch_t *batch, const uint8_t *fetched)
{
    const dgram_buffer_t results = batch->results;
    for (size_t at = 0; at < results.bytes; at += sizeof(dgram_result_t)) {
        dgram_result_t result;
        memcpy(&result, results.start + at, sizeof result);
        dgram_copy(result.local, fetched, result.bytes);
        fetched += result.bytes;
    }
}
