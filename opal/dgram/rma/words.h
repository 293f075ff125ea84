/* SPDX-License-Identifier: BSD-3-Clause */

/* The commonest entries, which replace or add to one word, applied in runs with no calls. */
#ifndef DGRAM_WORDS_H
#define DGRAM_WORDS_H

#include "opal/dgram/rma/batch.h"
#include "opal/dgram/rma/regions.h"

typedef enum dgram_word_action {
    DGRAM_WORD_NONE,
    DGRAM_WORD_REPLACE_32,
    DGRAM_WORD_REPLACE_64,
    DGRAM_WORD_ADD_32,
    DGRAM_WORD_ADD_64,
    DGRAM_WORD_ADD_FLOAT,
    DGRAM_WORD_ADD_DOUBLE,
} dgram_word_action_t;

/* How far a batch has been applied. */
typedef struct dgram_position {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t address; /* of the last entry */
    size_t entries;
} dgram_position_t;

/*
 * Applies entries with short heads, which all mean `action`. It stops before one that has a full
 * head, is cut short or lies outside the region.
 */
dgram_position_t dgram_words_apply(dgram_word_action_t action, const dgram_region_t *region,
                                   dgram_position_t from);

#endif
