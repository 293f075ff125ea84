/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/world.h"

#include "opal/dgram/util/list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_CAPACITY 64

/* Probes carry the time as 32 bits of microseconds. Half of all runs start just before its wrap. */
#define PROBE_CLOCK_WRAP ((UINT64_C(1) << 32) * DGRAM_US)

static struct {
    dgram_time_t began_at;
    dgram_time_t now;
    uint64_t random;
    dgram_timers_t events;
    size_t capacity;
} world;

void sim_world_open(uint64_t seed)
{
    world.random = sim_hash(seed);
    world.now = sim_chance(50) ? 2 * DGRAM_SECOND : PROBE_CLOCK_WRAP - sim_magnitude(1, DGRAM_MS);
    world.began_at = world.now;
}

static void fire_next(void)
{
    world.now = dgram_timers_next(&world.events);
    sim_event_t *event = DGRAM_CONTAINER(dgram_timers_pop(&world.events), sim_event_t, timer);
    event->fire(event);
}

void sim_world_close(void)
{
    while (!sim_at_rest()) {
        fire_next();
    }
    dgram_timers_free(&world.events);
    world.capacity = 0;
}

dgram_time_t sim_now(void)
{
    return world.now;
}

void sim_schedule(sim_event_t *event, dgram_time_t time)
{
    if (world.events.count == world.capacity) {
        world.capacity = dgram_max(2 * world.capacity, FIRST_CAPACITY);
        SIM_CHECK(dgram_timers_reserve(&world.events, world.capacity));
    }
    dgram_timers_hasten(&world.events, &event->timer, dgram_max(time, world.now));
}

void sim_run_for(dgram_time_t duration)
{
    dgram_time_t end = world.now + duration;
    while (dgram_timers_next(&world.events) <= end) {
        fire_next();
    }
    world.now = end;
}

dgram_time_t sim_run_until(bool (*done)(void), dgram_time_t limit)
{
    dgram_time_t start = world.now;
    while (!done()) {
        SIM_CHECK(!sim_at_rest() && "nothing more will ever happen");
        SIM_AT_MOST(dgram_timers_next(&world.events) - start, limit);
        fire_next();
    }
    return world.now - start;
}

bool sim_at_rest(void)
{
    return world.events.count == 0;
}

/* The finaliser of SplitMix64. */
uint64_t sim_hash(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static uint64_t next_random(void)
{
    world.random += UINT64_C(0x9e3779b97f4a7c15);
    return sim_hash(world.random);
}

uint64_t sim_between(uint64_t low, uint64_t high)
{
    return low + next_random() % (high - low + 1);
}

bool sim_chance(unsigned percent)
{
    return percent > 0 && sim_between(1, 100) <= percent;
}

uint64_t sim_spread(uint64_t random, uint64_t low, uint64_t high)
{
    unsigned magnitudes = 64U - (unsigned)__builtin_clzll(high / dgram_max(low, 1) | 1);
    uint64_t top = dgram_max(high >> random % magnitudes, low);
    return low + (random >> 8) % (top - low + 1);
}

uint64_t sim_magnitude(uint64_t low, uint64_t high)
{
    return sim_spread(next_random(), low, high);
}

void *sim_allocate(size_t bytes)
{
    void *block = malloc(dgram_max(bytes, 1));
    SIM_CHECK(block != NULL);
    return block;
}

void sim_note(const char *format, ...)
{
    printf("# %12.3f us  ", (double)(world.now - world.began_at) / DGRAM_US);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void sim_fail(const char *file, int line, const char *claim)
{
    sim_note("%s:%d: this does not hold: %s", file, line, claim);
    abort();
}

void sim_check_at_most(uint64_t value, uint64_t limit, const char *file, int line,
                       const char *claim)
{
    if (value > limit) {
        sim_note("%" PRIu64 " is more than %" PRIu64, value, limit);
        sim_fail(file, line, claim);
    }
}
