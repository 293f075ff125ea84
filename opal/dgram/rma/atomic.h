/* SPDX-License-Identifier: BSD-3-Clause */

/* Atomic operations on integers of 4 or 8 bytes, in the host's byte order. */
#ifndef DGRAM_ATOMIC_H
#define DGRAM_ATOMIC_H

#include <stddef.h>
#include <stdint.h>

/* These numbers travel. */
typedef enum dgram_atomic_kind {
    DGRAM_ATOMIC_ADD,
    DGRAM_ATOMIC_AND,
    DGRAM_ATOMIC_OR,
    DGRAM_ATOMIC_XOR,
    DGRAM_ATOMIC_SWAP,
    DGRAM_ATOMIC_COMPARE_SWAP,
    DGRAM_ATOMIC_KINDS
} dgram_atomic_kind_t;

typedef struct dgram_atomic {
    dgram_atomic_kind_t kind;
    uint64_t operand;
    uint64_t compare;
} dgram_atomic_t;

/*
 * Returns the value before. On an aligned integer it is atomic with the processor's own
 * operations; on any other, only with calls that the caller keeps apart.
 */
uint64_t dgram_atomic_apply(const dgram_atomic_t *atomic, uint8_t *integer, size_t width);

/* A plain store, at any alignment. */
void dgram_integer_store(uint8_t *integer, size_t width, uint64_t value);

#endif
