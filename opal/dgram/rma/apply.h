/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks a batch's entries, and applies them to a region. */
#ifndef DGRAM_APPLY_H
#define DGRAM_APPLY_H

#include "opal/dgram/rma/words.h"

#define DGRAM_ELEMENTS 256
#define DGRAM_ELEMENT_MAX_BYTES 32

/*
 * A kind of element. In a region, elements lie back to back at any alignment. One that has a gap
 * in its middle, such as a short and then an int, takes an entry to itself.
 */
typedef struct dgram_element {
    uint32_t actions; /* a bit for each that is defined on it; none if there is no such element */
    uint8_t bytes;    /* without gap or padding */
    uint8_t gap_at;
    uint8_t gap_bytes;
    uint8_t extent;    /* as a C object, with both */
    uint8_t alignment; /* a power of two, and no more than max_align_t's */
    uint8_t word_sum;  /* a dgram_word_action_t that does the same as the `sum` below, or none */
} dgram_element_t;

/* What a region's owner knows of types. `reduce` runs in any thread, and gets arrays of C objects.
 */
typedef struct dgram_arithmetic {
    dgram_element_t elements[DGRAM_ELEMENTS];
    void (*reduce)(uint8_t action, uint8_t element, const uint8_t *operands, uint8_t *values,
                   size_t count);
    uint8_t sum; /* the action that adds */
} dgram_arithmetic_t;

/* The actions that need no arithmetic, and what DGRAM_ELEMENT_BYTE must be. */
#define DGRAM_PLAIN_ACTIONS ((UINT32_C(1) << DGRAM_ACTION_REDUCE) - 1)
#define DGRAM_BYTE                                                              \
    {                                                                           \
        .actions = DGRAM_PLAIN_ACTIONS, .bytes = 1, .extent = 1, .alignment = 1 \
    }

/* What dgram_words_apply() would do for such entries, if anything. */
static inline dgram_word_action_t dgram_word_action_of(const dgram_arithmetic_t *arithmetic,
                                                       dgram_entry_t entry)
{
    const dgram_element_t *element = &arithmetic->elements[entry.element];
    if (entry.action == arithmetic->sum && entry.count == 1) {
        return (dgram_word_action_t)element->word_sum;
    }
    if (entry.action != DGRAM_ACTION_REPLACE || element->gap_bytes > 0) {
        return DGRAM_WORD_NONE;
    }
    size_t bytes = (size_t)entry.count * element->bytes;
    if (bytes == sizeof(uint64_t)) {
        return DGRAM_WORD_REPLACE_64;
    }
    return bytes == sizeof(uint32_t) ? DGRAM_WORD_REPLACE_32 : DGRAM_WORD_NONE;
}

typedef struct dgram_applied {
    enum {
        DGRAM_APPLIED,
        DGRAM_APPLY_REFUSED,
        DGRAM_APPLY_MALFORMED
    } verdict;
    size_t entries; /* that took effect; it stops at the first that cannot */
    size_t fetched_bytes;
    dgram_refusal_t refusal;
} dgram_applied_t;

/* A NULL region refuses any entry. `fetched` holds DGRAM_BATCH_BYTES. */
dgram_applied_t dgram_apply(const dgram_region_t *region, const uint8_t *entries, size_t bytes,
                            uint8_t *fetched);

#endif
