/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The processes that mpirun started. They talk through PMIx alone, which rides on the launcher's
 * own connections, and so works whatever the state of the network under test. Any failure is fatal.
 */
#ifndef DGRAM_CHECK_TEAM_H
#define DGRAM_CHECK_TEAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum check_status {
    CHECK_FIT,
    CHECK_SLOWED,
    CHECK_UNFIT,
    CHECK_NOT_RUN,
} check_status_t;

typedef struct check_team {
    uint32_t rank;
    uint32_t size;
    bool leads_host;
} check_team_t;

__attribute__((noreturn, format(printf, 1, 2))) void check_die(const char *format, ...);

/* Zeroed memory, never NULL. */
void *check_allocate(size_t count, size_t bytes_each);

/* False if no launcher started this process. */
bool check_team_join(check_team_t *team);
void check_team_leave(void);

void check_team_put(const char *key, const void *bytes, size_t length);

/* Copies what a rank has put, and returns its length. PMIx may wait for ever for what it has not.
 */
size_t check_team_get(uint32_t rank, const char *key, void *bytes, size_t capacity);

/* Waits for every process, and exchanges what they have put. Meanwhile it calls `work`, if given.
 */
void check_team_meet(void (*work)(void));

#endif
