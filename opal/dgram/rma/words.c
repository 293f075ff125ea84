/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/words.h"

typedef void change_t(uint8_t *word, const uint8_t *operand);

#define DEFINE_CHANGE(name, type, result)                   \
    static void name(uint8_t *word, const uint8_t *operand) \
    {                                                       \
        type old;                                           \
        type given;                                         \
        memcpy(&old, word, sizeof old);                     \
        memcpy(&given, operand, sizeof given);              \
        memcpy(word, &(type){result}, sizeof old);          \
    }

DEFINE_CHANGE(replace_32, uint32_t, given)
DEFINE_CHANGE(replace_64, uint64_t, given)
DEFINE_CHANGE(add_32, uint32_t, old + given)
DEFINE_CHANGE(add_64, uint64_t, old + given)
DEFINE_CHANGE(add_float, float, old + given)
DEFINE_CHANGE(add_double, double, old + given)

static inline __attribute__((always_inline)) dgram_position_t
run(change_t *change, size_t width, const dgram_region_t *region, dgram_position_t at)
{
    const size_t entry_bytes = DGRAM_SHORT_HEAD_BYTES + width;
    while ((size_t)(at.end - at.next) >= entry_bytes) {
        uint64_t code = dgram_number_at(at.next, 4);
        uint64_t address = dgram_address_after(at.address, code);
        uint8_t *word = code & DGRAM_SHORT_HEAD ? dgram_region_at(region, address, width) : NULL;
        if (word == NULL) {
            break;
        }
        change(word, at.next + DGRAM_SHORT_HEAD_BYTES);
        at = (dgram_position_t){at.next + entry_bytes, at.end, address, at.entries + 1};
    }
    return at;
}

dgram_position_t dgram_words_apply(dgram_word_action_t action, const dgram_region_t *region,
                                   dgram_position_t from)
{
    switch (action) {
    case DGRAM_WORD_REPLACE_32:
        return run(replace_32, sizeof(uint32_t), region, from);
    case DGRAM_WORD_REPLACE_64:
        return run(replace_64, sizeof(uint64_t), region, from);
    case DGRAM_WORD_ADD_32:
        return run(add_32, sizeof(uint32_t), region, from);
    case DGRAM_WORD_ADD_64:
        return run(add_64, sizeof(uint64_t), region, from);
    case DGRAM_WORD_ADD_FLOAT:
        return run(add_float, sizeof(float), region, from);
    case DGRAM_WORD_ADD_DOUBLE:
        return run(add_double, sizeof(double), region, from);
    default:
        return from;
    }
}
