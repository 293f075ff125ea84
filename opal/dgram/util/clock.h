/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef DGRAM_CLOCK_H
#define DGRAM_CLOCK_H

#include "opal/dgram/util/units.h"

#include <time.h>

static inline dgram_time_t dgram_read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return dgram_time_of(time);
}

#endif
