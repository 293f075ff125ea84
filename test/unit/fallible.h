/* SPDX-License-Identifier: BSD-3-Clause */

/* Makes allocations and system calls fail on cue, in programs linked with $(FALLIBLE_WRAPS). */
#ifndef FALLIBLE_H
#define FALLIBLE_H

#include <stdbool.h>

/* Volatile, because the compiler assumes that allocating changes no variable. */
extern _Thread_local volatile int calls_to_failure; /* 0 for never */
extern _Atomic volatile long held;

/* Counts a call. If it is the one to fail, sets errno too. */
bool call_fails(void);

/* The linker sends the calls here. `holds` says how many resources a success takes. */
#define FALLIBLE(type, name, parameters, arguments, failure, holds) \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        if (call_fails()) {                                         \
            return failure;                                         \
        }                                                           \
        held += (holds);                                            \
        return __real_##name arguments;                             \
    }

#endif
