/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/transport/crowding.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/resource.h>

#include <cmocka.h>

#define SPELL_US 100000

static struct rusage usage_so_far;

int __wrap_getrusage(int who, struct rusage *usage);
int __wrap_getrusage(int who, struct rusage *usage)
{
    (void)who;
    *usage = usage_so_far;
    return 0;
}

static bool crowded_after_spell(long core_percent, long preemptions, long sleeps)
{
    static dgram_crowding_t crowding;
    static dgram_time_t now;
    now += SPELL_US * DGRAM_US;
    usage_so_far.ru_utime.tv_usec += SPELL_US * core_percent / 100;
    usage_so_far.ru_nivcsw += preemptions;
    usage_so_far.ru_nvcsw += sleeps;
    dgram_crowding_update(&crowding, now);
    return crowding.crowded;
}

static void only_waiting_for_a_core_is_crowding(void **state)
{
    (void)state;
    assert_true(crowded_after_spell(6, 200, 1));
    assert_false(crowded_after_spell(95, 200, 1)); /* computing */
    assert_true(crowded_after_spell(6, 200, 1));
    assert_false(crowded_after_spell(6, 2, 10)); /* sleeping */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_waiting_for_a_core_is_crowding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
