/* SPDX-License-Identifier: BSD-3-Clause */

/* Telling which of Open MPI's functions has called us, where nothing in the arguments does. */
#ifndef MCA_COLL_DGRAM_STACK_H
#define MCA_COLL_DGRAM_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct coll_dgram_function {
    uintptr_t start;
    size_t bytes; /* 0 if this Open MPI has no such function */
} coll_dgram_function_t;

coll_dgram_function_t coll_dgram_function_find(const char *name);

static inline bool coll_dgram_lies_in(const void *address, const coll_dgram_function_t *functions,
                                      size_t count)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= (uintptr_t)address - functions[i].start < functions[i].bytes;
    }
    return found;
}

/* Whether one of the functions is a few calls up the stack. Takes microseconds. */
bool coll_dgram_called_from(const coll_dgram_function_t *functions, size_t count);

#endif
