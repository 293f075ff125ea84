/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The simulated world: a virtual clock, a queue of events and a seeded source of chance. Nothing
 * else varies, so a scenario and a seed always replay the same run.
 */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "opal/dgram/protocol/timers.h"

#include <inttypes.h>

typedef struct sim_event {
    dgram_timer_t timer;
    void (*fire)(struct sim_event *event);
} sim_event_t;

#define SIM_EVENT(function) ((sim_event_t){.timer.deadline = DGRAM_NEVER, .fire = (function)})

void sim_world_open(uint64_t seed);

/* Fires what is left, which must all have turned harmless. */
void sim_world_close(void);

dgram_time_t sim_now(void);

/* Makes the event fire no later than `time`. */
void sim_schedule(sim_event_t *event, dgram_time_t time);

void sim_run_for(dgram_time_t duration);

/* Returns how long it took for `done` to hold. Fails if that is longer than `limit`. */
dgram_time_t sim_run_until(bool (*done)(void), dgram_time_t limit);

/* Whether no event is left. */
bool sim_at_rest(void);

uint64_t sim_hash(uint64_t value);
uint64_t sim_between(uint64_t low, uint64_t high);
bool sim_chance(unsigned percent);

/* Maps `random` into [low, high], with each order of magnitude about as likely as the next. */
uint64_t sim_spread(uint64_t random, uint64_t low, uint64_t high);
uint64_t sim_magnitude(uint64_t low, uint64_t high);

void *sim_allocate(size_t bytes) __attribute__((returns_nonnull));

/* Prints a diagnostic line, stamped with the virtual time. */
__attribute__((format(printf, 1, 2))) void sim_note(const char *format, ...);

__attribute__((noreturn)) void sim_fail(const char *file, int line, const char *claim);
void sim_check_at_most(uint64_t value, uint64_t limit, const char *file, int line,
                       const char *claim);

#define SIM_CHECK(claim) ((claim) ? (void)0 : sim_fail(__FILE__, __LINE__, #claim))
#define SIM_AT_MOST(value, limit) \
    sim_check_at_most(value, limit, __FILE__, __LINE__, #value " <= " #limit)

#endif
