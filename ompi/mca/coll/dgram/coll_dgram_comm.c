/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

#include "ompi/mca/coll/dgram/coll_dgram_preference.h"
#include "ompi/mca/pml/pml.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Indexed as Open MPI's own table is. Never resized, so that lookups need no lock. */
static coll_dgram_comm_t **table;
static uint32_t table_end;

int coll_dgram_comms_open(void)
{
    table = calloc((size_t)mca_pml.pml_max_contextid + 1, sizeof(coll_dgram_comm_t *));
    return table == NULL ? OMPI_ERR_OUT_OF_RESOURCE : OMPI_SUCCESS;
}

static void unpair(coll_dgram_comm_t *state)
{
    if (state->partner != NULL) {
        state->partner->partner = NULL;
    }
}

void coll_dgram_comm_pair(coll_dgram_comm_t *state, coll_dgram_comm_t *partner)
{
    if (partner != NULL) {
        unpair(partner);
        partner->partner = state;
        state->partner = partner;
    }
}

static void destroy(coll_dgram_comm_t *state)
{
    unpair(state);
    for (coll_dgram_news_t *news = state->news, *next; news != NULL; news = next) {
        next = news->next;
        free(news);
    }
    for (coll_dgram_op_t *op = state->ops, *next; op != NULL; op = next) {
        next = op->next;
        free(op);
    }
    free((void *)state->lost);
    free((void *)state->polled_ticks);
    free(state);
}

void coll_dgram_comms_close(void)
{
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        destroy(state);
    }
    free(table);
    table = NULL;
    table_end = 0;
}

void coll_dgram_lock(void)
{
    pthread_mutex_lock(&lock);
}

void coll_dgram_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

coll_dgram_comm_t *coll_dgram_comm_add(ompi_communicator_t *comm)
{
    coll_dgram_comm_t *state = calloc(1, sizeof(*state));
    if (state == NULL) {
        return NULL;
    }
    state->comm = comm;
    state->unwrapped = coll_dgram_preference_bars_wrapper(comm);
    if (OMPI_COMM_IS_INTER(comm)) {
        coll_dgram_comm_pair(state, coll_dgram_comm_find(comm->c_local_comm));
    }
    uint32_t index = coll_dgram_comm_index(comm);
    table[index] = state;
    if (index >= table_end) {
        table_end = index + 1;
    }
    return state;
}

void coll_dgram_comm_remove(const ompi_communicator_t *comm)
{
    coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state != NULL) {
        table[coll_dgram_comm_index(comm)] = NULL;
        destroy(state);
    }
}

coll_dgram_comm_t *coll_dgram_comm_next(uint32_t *index)
{
    while (*index < table_end) {
        coll_dgram_comm_t *state = table[(*index)++];
        if (state != NULL) {
            return state;
        }
    }
    return NULL;
}

coll_dgram_comm_t *coll_dgram_comm_find(const ompi_communicator_t *comm)
{
    uint32_t index = coll_dgram_comm_index(comm);
    coll_dgram_comm_t *state = index <= mca_pml.pml_max_contextid ? table[index] : NULL;
    return state != NULL && state->comm == comm ? state : NULL;
}

coll_dgram_comm_t *coll_dgram_comm_search(const ompi_communicator_t *comm)
{
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        if (state->comm == comm) {
            break;
        }
    }
    return state;
}

int coll_dgram_group_rank(ompi_group_t *group, opal_process_name_t name)
{
    for (int rank = 0; rank < group->grp_proc_count; rank++) {
        opal_process_name_t member = ompi_group_get_proc_name(group, rank);
        if (member.jobid == name.jobid && member.vpid == name.vpid) {
            return rank;
        }
    }
    return MPI_UNDEFINED;
}

bool coll_dgram_comm_has_member(const coll_dgram_comm_t *state, opal_process_name_t name)
{
    ompi_communicator_t *comm = state->comm;
    return coll_dgram_group_rank(comm->c_remote_group, name) != MPI_UNDEFINED ||
           (OMPI_COMM_IS_INTER(comm) &&
            coll_dgram_group_rank(comm->c_local_group, name) != MPI_UNDEFINED);
}

const coll_dgram_error_t *coll_dgram_comm_peer_error(const coll_dgram_comm_t *state, int peer)
{
    if (state->unagreed) {
        return state->broken;
    }
    const coll_dgram_error_t *_Atomic *lost = state->lost;
    return lost == NULL ? NULL : lost[coll_dgram_peer_slot(peer)];
}
