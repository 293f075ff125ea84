/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/tools/dgram-check/team.h"

#include <pmix.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#define IDLE_PAUSE_NS 1000000

typedef struct meeting {
    pmix_status_t status;
    atomic_bool over;
} meeting_t;

static pmix_proc_t self;

void check_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("dgram-check: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    _Exit(CHECK_NOT_RUN);
}

void *check_allocate(size_t count, size_t bytes_each)
{
    void *memory = calloc(count > 0 ? count : 1, bytes_each);
    if (memory == NULL) {
        check_die("out of memory");
    }
    return memory;
}

static void require(pmix_status_t status, const char *call)
{
    if (status != PMIX_SUCCESS) {
        check_die("%s failed: %s", call, PMIx_Error_string(status));
    }
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t proc = self;
    proc.rank = rank;
    return PMIx_Get(&proc, key, NULL, 0, value);
}

bool check_team_join(check_team_t *team)
{
    if (getenv("PMIX_RANK") == NULL) {
        return false;
    }
    pmix_value_t *size = NULL;
    pmix_value_t *local_rank = NULL;
    require(PMIx_Init(&self, NULL, 0), "PMIx_Init");
    require(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &size), "reading the job's size");
    require(get(self.rank, PMIX_LOCAL_RANK, &local_rank), "reading the local rank");
    *team = (check_team_t){self.rank, size->data.uint32, local_rank->data.uint16 == 0};
    PMIX_VALUE_RELEASE(size);
    PMIX_VALUE_RELEASE(local_rank);
    return true;
}

void check_team_leave(void)
{
    require(PMIx_Finalize(NULL, 0), "PMIx_Finalize");
}

void check_team_put(const char *key, const void *bytes, size_t length)
{
    pmix_value_t value = {PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, length}};
    require(PMIx_Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
    require(PMIx_Commit(), "PMIx_Commit");
}

size_t check_team_get(uint32_t rank, const char *key, void *bytes, size_t capacity)
{
    pmix_value_t *value = NULL;
    require(get(rank, key, &value), "reading another rank's data");
    size_t length = value->data.bo.size;
    if (value->type != PMIX_BYTE_OBJECT || length > capacity) {
        check_die("rank %u runs another release of dgram-check", (unsigned)rank);
    }
    memcpy(bytes, value->data.bo.bytes, length);
    PMIX_VALUE_RELEASE(value);
    return length;
}

static void end_meeting(pmix_status_t status, void *argument)
{
    meeting_t *meeting = argument;
    meeting->status = status;
    meeting->over = true;
}

void check_team_meet(void (*work)(void))
{
    meeting_t meeting = {0};
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    pmix_status_t status = PMIx_Fence_nb(NULL, 0, &collect, 1, end_meeting, &meeting);
    if (status == PMIX_OPERATION_SUCCEEDED) {
        return;
    }
    require(status, "PMIx_Fence_nb");
    while (!meeting.over) {
        if (work != NULL) {
            work();
        } else {
            (void)nanosleep(&(struct timespec){.tv_nsec = IDLE_PAUSE_NS}, NULL);
        }
    }
    require(meeting.status, "a PMIx fence");
}
