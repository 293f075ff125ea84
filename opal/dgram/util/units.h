/* SPDX-License-Identifier: BSD-3-Clause */

/* Time, sizes and the comparisons that go with them. */
#ifndef DGRAM_UNITS_H
#define DGRAM_UNITS_H

#include <stdint.h>
#include <time.h>

/* Nanoseconds, on a clock that never goes back and does not start at 0. */
typedef uint64_t dgram_time_t;

#define DGRAM_US UINT64_C(1000)
#define DGRAM_MS (1000 * DGRAM_US)
#define DGRAM_SECOND (1000 * DGRAM_MS)
#define DGRAM_NEVER UINT64_MAX

#define DGRAM_KIB UINT64_C(1024)
#define DGRAM_MIB (1024 * DGRAM_KIB)

static inline dgram_time_t dgram_time_of(struct timespec time)
{
    return (dgram_time_t)time.tv_sec * DGRAM_SECOND + (dgram_time_t)time.tv_nsec;
}

static inline struct timespec dgram_timespec_of(dgram_time_t time)
{
    return (struct timespec){(time_t)(time / DGRAM_SECOND), (long)(time % DGRAM_SECOND)};
}

static inline uint64_t dgram_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t dgram_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t dgram_clamp(uint64_t value, uint64_t low, uint64_t high)
{
    return dgram_min(dgram_max(value, low), high);
}

/* a - b, or 0 if b is the larger. */
static inline uint64_t dgram_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* `interval` doubled `attempts` times, up to `ceiling`. */
static inline dgram_time_t dgram_backoff(dgram_time_t interval, unsigned attempts,
                                         dgram_time_t ceiling)
{
    const unsigned doublings_max = 20;
    return dgram_min(interval << dgram_min(attempts, doublings_max), ceiling);
}

#endif
