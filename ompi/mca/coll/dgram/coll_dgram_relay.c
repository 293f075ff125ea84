/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_relay.h"

#include "ompi/mca/coll/dgram/coll_dgram_board.h"
#include "opal/dgram/util/clock.h"
#include "opal/dgram/util/log.h"

#include <inttypes.h>

/* As long as Open MPI waits for the other side of these calls. */
#define PATIENCE (600 * DGRAM_SECOND)
#define PAUSE (20 * DGRAM_MS)

/* A lookup may be dropped, or only slow, so each gets longer than the one before. */
#define FIRST_ANSWER_TIME (100 * DGRAM_MS)

/* Only a broken communicator publishes, and its id is never used again. */
static dgram_text_t key_of(const coll_dgram_comm_t *state, opal_process_name_t source)
{
    coll_dgram_cid_t cid = coll_dgram_comm_cid(state->comm);
    dgram_text_t key = {0};
    dgram_text_add(&key, "dgram.%" PRIx32 ".%" PRIx32 ".%" PRIx64 ".%" PRIx64 ".%" PRIx32,
                   source.jobid, source.vpid, cid.base, cid.sub, state->relays);
    return key;
}

bool coll_dgram_relay_post(const coll_dgram_comm_t *state, const void *data, size_t bytes)
{
    return coll_dgram_board_post(key_of(state, OPAL_PROC_MY_NAME).chars, data, bytes);
}

bool coll_dgram_relay_fetch(const coll_dgram_comm_t *state, int source, void *buffer, size_t bytes)
{
    dgram_text_t key = key_of(state, ompi_group_get_proc_name(state->comm->c_remote_group, source));
    dgram_time_t began = dgram_read_clock(CLOCK_MONOTONIC);
    dgram_time_t waited = 0;
    while (!coll_dgram_board_read(key.chars, buffer, bytes, FIRST_ANSWER_TIME + waited)) {
        waited = dgram_read_clock(CLOCK_MONOTONIC) - began;
        if (waited > PATIENCE) {
            return false;
        }
        opal_progress();
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
    }
    return true;
}

static bool is_within_job(ompi_group_t *group)
{
    for (int rank = 0; rank < group->grp_proc_count; rank++) {
        if (ompi_group_get_proc_name(group, rank).jobid != OPAL_PROC_MY_NAME.jobid) {
            return false;
        }
    }
    return true;
}

/* A rank that lacks the data is broken, so it sends nothing, and nobody's barrier succeeds. */
static bool complete_within_job(coll_dgram_comm_t *state, const coll_dgram_relay_t *relay)
{
    ompi_communicator_t *comm = state->comm;
    state->relays++;
    if (comm->c_coll->coll_barrier(comm, comm->c_coll->coll_barrier_module) == OMPI_SUCCESS ||
        state->broken == NULL) {
        return true;
    }
    return (relay->given == NULL ||
            coll_dgram_relay_post(state, relay->given, relay->given_bytes)) &&
           (relay->missing == NULL ||
            coll_dgram_relay_fetch(state, relay->source, relay->missing, relay->missing_bytes));
}

/* Each job decides for itself whether to use dgram, and one without would join no barrier. */
void coll_dgram_relay(coll_dgram_comm_t *state, const coll_dgram_relay_t *relay)
{
    bool complete = is_within_job(state->comm->c_local_group) ? complete_within_job(state, relay)
                                                              : relay->missing == NULL;
    if (!complete) {
        coll_dgram_error_abort(state->broken);
    }
}

void coll_dgram_relay_check_in(const coll_dgram_comm_t *state)
{
    if (is_within_job(state->comm->c_local_group) &&
        !coll_dgram_relay_post(state, &(char){true}, sizeof(char))) {
        coll_dgram_error_abort(state->broken);
    }
}

void coll_dgram_relay_await_members(const coll_dgram_comm_t *state)
{
    ompi_group_t *group = state->comm->c_local_group;
    int members = is_within_job(group) ? group->grp_proc_count : 0;
    for (int rank = 0; rank < members; rank++) {
        if (rank != group->grp_my_rank &&
            !coll_dgram_relay_fetch(state, rank, &(char){false}, sizeof(char))) {
            coll_dgram_error_abort(state->broken);
        }
    }
}
