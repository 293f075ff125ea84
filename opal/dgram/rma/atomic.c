/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/atomic.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

static uint64_t combine(const dgram_atomic_t *atomic, uint64_t before, size_t width)
{
    uint64_t compare = width == sizeof(uint32_t) ? (uint32_t)atomic->compare : atomic->compare;
    switch (atomic->kind) {
    case DGRAM_ATOMIC_ADD:
        return before + atomic->operand;
    case DGRAM_ATOMIC_AND:
        return before & atomic->operand;
    case DGRAM_ATOMIC_OR:
        return before | atomic->operand;
    case DGRAM_ATOMIC_XOR:
        return before ^ atomic->operand;
    case DGRAM_ATOMIC_COMPARE_SWAP:
        return before == compare ? atomic->operand : before;
    default:
        return atomic->operand;
    }
}

static uint64_t apply_32(const dgram_atomic_t *atomic, _Atomic uint32_t *integer)
{
    uint32_t before = *integer;
    while (!atomic_compare_exchange_weak(integer, &before,
                                         (uint32_t)combine(atomic, before, sizeof before))) {
    }
    return before;
}

static uint64_t apply_64(const dgram_atomic_t *atomic, _Atomic uint64_t *integer)
{
    uint64_t before = *integer;
    while (
        !atomic_compare_exchange_weak(integer, &before, combine(atomic, before, sizeof before))) {
    }
    return before;
}

typedef union word {
    _Atomic uint32_t narrow;
    _Atomic uint64_t wide;
} word_t;

uint64_t dgram_atomic_apply(const dgram_atomic_t *atomic, uint8_t *integer, size_t width)
{
    if ((uintptr_t)integer % width == 0) {
        return width == sizeof(uint32_t) ? apply_32(atomic, (_Atomic uint32_t *)(void *)integer)
                                         : apply_64(atomic, (_Atomic uint64_t *)(void *)integer);
    }
    word_t aligned;
    memcpy(&aligned, integer, width);
    uint64_t before = width == sizeof(uint32_t) ? apply_32(atomic, &aligned.narrow)
                                                : apply_64(atomic, &aligned.wide);
    memcpy(integer, &aligned, width);
    return before;
}

void dgram_integer_store(uint8_t *integer, size_t width, uint64_t value)
{
    uint32_t narrow = (uint32_t)value;
    if (width == sizeof narrow) {
        memcpy(integer, &narrow, sizeof narrow);
    } else {
        memcpy(integer, &value, sizeof value);
    }
}
