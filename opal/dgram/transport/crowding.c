/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/transport/crowding.h"

#include <sys/resource.h>

#define SAMPLE_INTERVAL (20 * DGRAM_MS)
#define CROWDED_BELOW_CORE_FRACTION 4

static dgram_time_t time_of(struct timeval value)
{
    return (dgram_time_t)value.tv_sec * DGRAM_SECOND + (dgram_time_t)value.tv_usec * DGRAM_US;
}

void dgram_crowding_update(dgram_crowding_t *crowding, dgram_time_t now)
{
    struct rusage usage;
    dgram_time_t elapsed = now - crowding->sampled_at;
    if (elapsed < SAMPLE_INTERVAL || getrusage(RUSAGE_SELF, &usage) != 0) {
        return;
    }
    dgram_time_t cpu_time = time_of(usage.ru_utime) + time_of(usage.ru_stime);
    bool ran_little = (cpu_time - crowding->cpu_time) * CROWDED_BELOW_CORE_FRACTION < elapsed;
    bool unwillingly = usage.ru_nivcsw - crowding->preemptions > usage.ru_nvcsw - crowding->sleeps;
    *crowding = (dgram_crowding_t){.crowded = ran_little && unwillingly,
                                   .sampled_at = now,
                                   .cpu_time = cpu_time,
                                   .sleeps = usage.ru_nvcsw,
                                   .preemptions = usage.ru_nivcsw};
}
