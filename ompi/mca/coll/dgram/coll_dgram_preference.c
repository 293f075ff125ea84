/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_preference.h"

#include "ompi/mca/coll/dgram/coll_dgram_error.h"

#include <string.h>

#define KEY "ompi_comm_coll_preference"
#define HEAD "dgram,"
#define HEAD_LENGTH (sizeof(HEAD) - 1)
#define LIST_BYTES (HEAD_LENGTH + OPAL_MAX_INFO_VAL + 1)

static bool read_list(const ompi_communicator_t *comm, char *list, size_t bytes)
{
    return comm->super.s_info != NULL && coll_dgram_info_get(comm->super.s_info, KEY, list, bytes);
}

static void write_list(ompi_communicator_t *comm, const char *list)
{
    if (opal_info_set(comm->super.s_info, KEY, list) != OPAL_SUCCESS) {
        coll_dgram_out_of_memory();
    }
}

bool coll_dgram_preference_bars_wrapper(const ompi_communicator_t *comm)
{
    char list[LIST_BYTES];
    bool excluding = false;
    for (char *rest = read_list(comm, list, sizeof(list)) ? list : NULL; rest != NULL;) {
        const char *name = strsep(&rest, ",");
        if (!excluding && name[0] == '^') {
            excluding = true;
            name++;
        }
        if (strcmp(name, excluding ? "dgram" : "han") == 0) {
            return true;
        }
    }
    return false;
}

static bool needs_head(const ompi_communicator_t *comm, char *list, size_t bytes)
{
    return read_list(comm, list, bytes) && list[0] != '^' &&
           !coll_dgram_preference_bars_wrapper(comm);
}

void coll_dgram_preference_amend(ompi_communicator_t *comm)
{
    char list[LIST_BYTES] = HEAD;
    if (needs_head(comm, list + HEAD_LENGTH, sizeof(list) - HEAD_LENGTH)) {
        write_list(comm, list);
    }
}

void coll_dgram_preference_restore(ompi_communicator_t *comm)
{
    char list[LIST_BYTES];
    if (needs_head(comm, list, sizeof(list)) && strncmp(list, HEAD, HEAD_LENGTH) == 0) {
        write_list(comm, list + HEAD_LENGTH);
    }
}
