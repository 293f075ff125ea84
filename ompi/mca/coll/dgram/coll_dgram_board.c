/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_board.h"

#include "ompi/mca/coll/dgram/coll_dgram_error.h"

#include <string.h>

#if OMPI_MAJOR_VERSION >= 5

#include <errno.h>
#include <semaphore.h>

typedef struct answer {
    sem_t given;
    bool found;
    size_t bytes;
    char data[];
} answer_t;

bool coll_dgram_board_post(const char *key, const void *data, size_t bytes)
{
    pmix_info_t entry = {.value = {PMIX_BYTE_OBJECT, .data.bo = {(char *)data, bytes}}};
    PMIX_LOAD_KEY(entry.key, key);
    return PMIx_Publish(&entry, 1) == PMIX_SUCCESS;
}

/* Runs in PMIx's thread. */
static void take_answer(pmix_status_t status, pmix_pdata_t *entry, size_t count, void *context)
{
    answer_t *answer = context;
    answer->found = status == PMIX_SUCCESS && count == 1 && entry->value.type == PMIX_BYTE_OBJECT &&
                    entry->value.data.bo.size == answer->bytes;
    if (answer->found) {
        memcpy(answer->data, entry->value.data.bo.bytes, answer->bytes);
    }
    sem_post(&answer->given);
}

static bool comes_in_time(answer_t *answer, dgram_time_t patience)
{
    struct timespec deadline = dgram_timespec_of(dgram_read_clock(CLOCK_MONOTONIC) + patience);
    int rc;
    while ((rc = sem_clockwait(&answer->given, CLOCK_MONOTONIC, &deadline)) != 0 &&
           errno == EINTR) {
    }
    return rc == 0;
}

/* Open MPI 5.0's daemon can drop a lookup when it fetches another process's keys meanwhile. */
bool coll_dgram_board_read(const char *key, void *buffer, size_t bytes, dgram_time_t patience)
{
    answer_t *answer = coll_dgram_must_allocate(sizeof(*answer) + bytes);
    answer->bytes = bytes;
    sem_init(&answer->given, false, 0);
    if (PMIx_Lookup_nb((char *[]){(char *)key, NULL}, NULL, 0, take_answer, answer) ==
            PMIX_SUCCESS &&
        !comes_in_time(answer, patience)) {
        return false; /* PMIx may yet write to the answer */
    }
    bool found = answer->found;
    if (found) {
        memcpy(buffer, answer->data, bytes);
    }
    sem_destroy(&answer->given);
    free(answer);
    return found;
}

#else

#include "opal/mca/pmix/pmix.h"

bool coll_dgram_board_post(const char *key, const void *data, size_t bytes)
{
    opal_list_t entries;
    opal_value_t entry;
    OBJ_CONSTRUCT(&entries, opal_list_t);
    OBJ_CONSTRUCT(&entry, opal_value_t);
    entry.key = (char *)key;
    entry.type = OPAL_BYTE_OBJECT;
    entry.data.bo = (opal_byte_object_t){(int32_t)bytes, (uint8_t *)data};
    opal_list_append(&entries, &entry.super);
    return opal_pmix.publish(&entries) == OPAL_SUCCESS; /* neither object owns anything */
}

bool coll_dgram_board_read(const char *key, void *buffer, size_t bytes, dgram_time_t patience)
{
    (void)patience; /* this runtime always answers */
    opal_list_t entries;
    opal_pmix_pdata_t entry;
    OBJ_CONSTRUCT(&entries, opal_list_t);
    OBJ_CONSTRUCT(&entry, opal_pmix_pdata_t);
    entry.value.key = (char *)key;
    opal_list_append(&entries, &entry.super);
    bool found = opal_pmix.lookup(&entries, NULL) == OPAL_SUCCESS &&
                 entry.value.type == OPAL_BYTE_OBJECT && (size_t)entry.value.data.bo.size == bytes;
    if (found) {
        memcpy(buffer, entry.value.data.bo.bytes, bytes);
    }
    entry.value.key = NULL;
    OBJ_DESTRUCT(&entry.value);
    return found;
}

#endif
