/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A batch: small operations on one region, which travel as one request and are applied in order,
 * with no other request in between. One reply carries all that they fetch, back to back.
 *
 * An entry is a head and then its operands, whose elements travel packed. A full head is a form
 * (action:1 element:1 count:2) and then address:8. A short one, of 4 bytes, repeats the last form.
 */
#ifndef DGRAM_BATCH_H
#define DGRAM_BATCH_H

#include "opal/dgram/util/bytes.h"
#include "opal/dgram/util/pool.h"
#include "opal/dgram/util/units.h"

/* The limit on a batch's entries, and on what they fetch. */
#define DGRAM_BATCH_BYTES (64 * DGRAM_KIB - 64)

/*
 * An origin stops here too, so that the target works on one batch while the next is written.
 * Repeated words are not counted, since they take the target less time than a send would.
 */
#define DGRAM_BATCH_ENTRIES 2048

#define DGRAM_ENTRY_HEAD_BYTES 12
#define DGRAM_SHORT_HEAD_BYTES 4

/* A short head has this bit. The rest, less the bias, is how far the address has moved. */
#define DGRAM_SHORT_HEAD (UINT32_C(1) << 31)
#define DGRAM_STEP_BIAS (UINT32_C(1) << 30)

static inline uint64_t dgram_number_at(const uint8_t *bytes, size_t width)
{
    return dgram_read(&(dgram_reader_t){.next = bytes, .left = width}, width);
}

static inline uint64_t dgram_address_after(uint64_t last_address, uint64_t short_head)
{
    return last_address + short_head - DGRAM_SHORT_HEAD - DGRAM_STEP_BIAS;
}

/* These numbers travel. */
enum {
    DGRAM_ACTION_NONE,         /* no operand */
    DGRAM_ACTION_REPLACE,      /* one */
    DGRAM_ACTION_COMPARE_SWAP, /* the new value, and then the expected one */
    DGRAM_ACTION_REDUCE,       /* one; this number and those above are the region's reductions */
    DGRAM_ACTIONS = 32,
    DGRAM_ACTION_FETCH = 0x40, /* added to any of them, it fetches what was there before */
};

/* For each element. The action is without DGRAM_ACTION_FETCH. */
static inline size_t dgram_operands_of(uint8_t action)
{
    return action == DGRAM_ACTION_COMPARE_SWAP ? 2 : action != DGRAM_ACTION_NONE;
}

/* The element that every region knows. */
#define DGRAM_ELEMENT_BYTE 0

typedef struct dgram_entry {
    uint64_t address;
    uint16_t count;
    uint8_t element;
    uint8_t action;
} dgram_entry_t;

/* What a target would not let an operation reach. */
typedef struct dgram_refusal {
    uint64_t address;
    uint64_t bytes;
} dgram_refusal_t;

typedef struct dgram_buffer {
    uint8_t *start;
    size_t bytes;
    size_t capacity;
} dgram_buffer_t;

/* Where some fetched bytes belong. */
typedef struct dgram_result {
    uint8_t *local;
    size_t bytes;
} dgram_result_t;

/* Start it as {0}. */
typedef struct dgram_batch {
    dgram_buffer_t entries;
    dgram_buffer_t results; /* dgram_result_t */
    size_t entry_count;
    size_t fetched_bytes;
    uint64_t last_address;
    uint32_t last_form; /* with DGRAM_SHORT_HEAD, once there is one */
} dgram_batch_t;

/* What one more entry needs. */
typedef struct dgram_demand {
    size_t operand_bytes;
    size_t fetched_bytes;
    size_t results;
} dgram_demand_t;

static inline bool dgram_batch_may_take(const dgram_batch_t *batch, dgram_demand_t demand)
{
    return batch->entry_count < DGRAM_BATCH_ENTRIES &&
           batch->entries.bytes + DGRAM_ENTRY_HEAD_BYTES + demand.operand_bytes <=
               DGRAM_BATCH_BYTES &&
           (demand.fetched_bytes == 0 ||
            batch->fetched_bytes + demand.fetched_bytes <= DGRAM_BATCH_BYTES);
}

/* Whether it may, and has the memory already. */
static inline __attribute__((always_inline)) bool dgram_batch_has_room(const dgram_batch_t *batch,
                                                                       dgram_demand_t demand)
{
    size_t entry_bytes = DGRAM_ENTRY_HEAD_BYTES + demand.operand_bytes;
    size_t result_bytes = demand.results * sizeof(dgram_result_t);
    return dgram_batch_may_take(batch, demand) &&
           batch->entries.bytes + entry_bytes <= batch->entries.capacity &&
           (result_bytes == 0 || batch->results.bytes + result_bytes <= batch->results.capacity);
}

/* Makes room for an entry that the batch may take. False for want of memory. */
bool dgram_batch_grow(dgram_batch_t *batch, dgram_pool_t *pool, dgram_demand_t demand);
void dgram_batch_free(dgram_batch_t *batch, dgram_pool_t *pool);

/* Returns where the entry starts. */
static inline uint8_t *dgram_batch_extend(dgram_batch_t *batch, uint64_t address, size_t bytes)
{
    uint8_t *head = batch->entries.start + batch->entries.bytes;
    batch->entries.bytes += bytes;
    batch->last_address = address;
    return head;
}

/* As dgram_batch_add(), uncounted, with the last entry's form. NULL if the address is too far. */
static inline uint8_t *dgram_batch_repeat(dgram_batch_t *batch, uint64_t address,
                                          size_t operand_bytes)
{
    uint64_t step = address - batch->last_address + DGRAM_STEP_BIAS;
    if (step >= DGRAM_SHORT_HEAD) {
        return NULL;
    }
    uint8_t *head = dgram_batch_extend(batch, address, DGRAM_SHORT_HEAD_BYTES + operand_bytes);
    return dgram_write(head, DGRAM_SHORT_HEAD | step, 4);
}

/* There must be room. Returns where the caller is to write the operands. */
static inline uint8_t *dgram_batch_add(dgram_batch_t *batch, dgram_entry_t entry,
                                       size_t operand_bytes)
{
    uint32_t form = (uint32_t)entry.action << 24 | (uint32_t)entry.element << 16 | entry.count;
    uint8_t *operands = batch->last_form == (form | DGRAM_SHORT_HEAD)
                            ? dgram_batch_repeat(batch, entry.address, operand_bytes)
                            : NULL;
    batch->entry_count++;
    if (operands != NULL) {
        return operands;
    }
    batch->last_form = form | DGRAM_SHORT_HEAD;
    uint8_t *head =
        dgram_batch_extend(batch, entry.address, DGRAM_ENTRY_HEAD_BYTES + operand_bytes);
    return dgram_write(dgram_write(head, form, 4), entry.address, 8);
}

/* Says where the next fetched bytes belong. There must be room. */
static inline void dgram_batch_expect(dgram_batch_t *batch, dgram_result_t result)
{
    memcpy(batch->results.start + batch->results.bytes, &result, sizeof result);
    batch->results.bytes += sizeof result;
    batch->fetched_bytes += result.bytes;
}

/* Takes `fetched_bytes` to where they belong. */
void dgram_batch_deliver(const dgram_batch_t *batch, const uint8_t *fetched);

/* As memcpy(), but a word is one load and one store, with no call. */
static inline void dgram_copy(uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (__builtin_expect(bytes == sizeof(uint64_t), true)) {
        memcpy(to, from, sizeof(uint64_t));
    } else if (bytes == sizeof(uint32_t)) {
        memcpy(to, from, sizeof(uint32_t));
    } else {
        memcpy(to, from, bytes);
    }
}

#endif
