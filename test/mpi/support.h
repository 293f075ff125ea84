/* SPDX-License-Identifier: BSD-3-Clause */

/* What the MPI test programs share. Any failure here ends the whole job with a message. */
#ifndef DGRAM_TEST_MPI_SUPPORT_H
#define DGRAM_TEST_MPI_SUPPORT_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define REQUIRE(condition) \
    ((condition) ? (void)0 : fail("%s:%d: %s is false", __FILE__, __LINE__, #condition))

typedef struct scenario {
    const char *name;
    void (*run)(void);
} scenario_t;

/* In MPI_COMM_WORLD; set by run_scenarios(). */
extern int world_rank;
extern int world_size;

/*
 * A whole main(): starts MPI, runs the scenarios that the arguments name with a barrier between
 * them, and finalizes.
 */
int run_scenarios(int argc, char **argv, const scenario_t *scenarios, size_t count);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* Zeroed memory, never NULL. */
void *allocate(size_t bytes);

/* Bytes that depend on the seed and on their position, so that misplaced data shows. */
void pattern_fill(void *buffer, size_t bytes, uint64_t seed);
void pattern_check(const void *buffer, size_t bytes, uint64_t seed);

/* The most that has been resident, in bytes. */
size_t peak_memory(void);
void require_growth_below(size_t start, size_t bound);

size_t open_descriptors(void);

/* Runs a command of test/lab, such as lab("cut host=h%d", 2), and returns once it holds. */
__attribute__((format(printf, 1, 2))) void lab(const char *format, ...);

/* These two make no MPI call. All hosts of a lab share the clock. */
double seconds_now(void);
void sleep_seconds(double seconds);

#endif
