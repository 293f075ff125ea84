/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_join.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_relay.h"
#include "ompi/mca/coll/dgram/coll_dgram_stack.h"

#include <string.h>

/* No size or length is negative, and no list of members starts like this. */
static const int mark = -0x2d67a3e1;

#define MEMBERS_MAX (1 << 20)

enum {
    CREATE,
    CREATE_BENEATH,
    FROM_GROUPS,
    CONNECT, /* also for MPI_Comm_spawn and MPI_Comm_accept; its leaders meet in the runtime */
    JOINER_COUNT,
    MESSAGING_JOINER_COUNT = CONNECT /* those whose leaders send each other messages */
};

/* What is broadcast about the other group, in order. */
typedef enum step {
    SIZE,
    LIST_LENGTH,
    LIST
} step_t;

static coll_dgram_function_t joiners[JOINER_COUNT];

static _Thread_local struct {
    step_t step;
    /* This leader's exchange has failed, and its group has yet to hear. */
    const coll_dgram_error_t *untold;
    /* The group has heard, but cannot leave before the next step. */
    const coll_dgram_error_t *pending;
    /* The communicator just made for the local group, until the first broadcast on it. */
    const ompi_communicator_t *local;
} join;

void coll_dgram_join_open(void)
{
    joiners[CREATE] = coll_dgram_function_find("PMPI_Intercomm_create");
    joiners[CREATE_BENEATH] = coll_dgram_function_find("ompi_intercomm_create");
    joiners[FROM_GROUPS] = coll_dgram_function_find("ompi_intercomm_create_from_groups");
    joiners[CONNECT] = coll_dgram_function_find("ompi_dpm_connect_accept");
}

/* The later steps come from a function that is not exported, so they are known by their turn. */
bool coll_dgram_join_owns_bcast(const void *caller)
{
    if (coll_dgram_lies_in(caller, joiners, JOINER_COUNT)) {
        join.step = SIZE;
        return true;
    }
    if (caller != NULL && join.step == SIZE) {
        return false;
    }
    bool joining = coll_dgram_called_from(joiners, JOINER_COUNT);
    join.step = joining ? join.step : SIZE;
    return joining;
}

bool coll_dgram_join_defer(const coll_dgram_error_t *error)
{
    if (!coll_dgram_called_from(joiners, MESSAGING_JOINER_COUNT)) {
        return false;
    }
    join.untold = error;
    return true;
}

static const coll_dgram_error_t *take(const coll_dgram_error_t **slot)
{
    const coll_dgram_error_t *error = *slot;
    *slot = NULL;
    return error;
}

static const coll_dgram_error_t *broadcast_text(const coll_dgram_bcast_t *bcast,
                                                char text[MPI_MAX_ERROR_STRING])
{
    return coll_dgram_error_find(bcast->function(text, MPI_MAX_ERROR_STRING, MPI_CHAR, bcast->root,
                                                 bcast->comm, bcast->module));
}

static int broadcast_data(const coll_dgram_bcast_t *bcast)
{
    return bcast->function(bcast->buffer, bcast->count, bcast->type, bcast->root, bcast->comm,
                           bcast->module);
}

static void tell_group(const coll_dgram_bcast_t *bcast, const coll_dgram_error_t *error)
{
    char text[MPI_MAX_ERROR_STRING] = {0};
    coll_dgram_error_report(error, text);
    memcpy(bcast->buffer, &mark, sizeof(mark));
    broadcast_data(bcast);
    broadcast_text(bcast, text);
}

static const coll_dgram_error_t *hear_leader(const coll_dgram_bcast_t *bcast)
{
    char text[MPI_MAX_ERROR_STRING];
    const coll_dgram_error_t *error = broadcast_text(bcast, text);
    if (error == NULL) {
        coll_dgram_lock();
        error = coll_dgram_error_get(text, NULL);
        coll_dgram_unlock();
    }
    return error;
}

/*
 * After an error in the exchange of members, Open MPI 4.1 returns MPI_SUCCESS and no communicator.
 * So the other group is said to consist of this process, over and over. If parameters are checked,
 * the call then fails because the groups overlap. If not, it makes a communicator that we break.
 */
static int fail_exchange_of_members(const coll_dgram_bcast_t *bcast,
                                    const coll_dgram_error_t *error)
{
    bool is_length = join.step == LIST_LENGTH;
    if (!is_length && COLL_DGRAM_RPROCS_REPORTS) {
        return error->code;
    }
    int32_t length = 0;
    void *entry = coll_dgram_pack_self(&length);
    if (length == 0) {
        coll_dgram_out_of_memory();
    }
    if (is_length) {
        *(int *)bcast->buffer = length * MEMBERS_MAX;
    }
    for (int end = length; !is_length && end <= bcast->count; end += length) {
        memcpy((char *)bcast->buffer + end - length, entry, (size_t)length);
    }
    free(entry);
    join.pending = is_length || !MPI_PARAM_CHECK ? error : NULL;
    return OMPI_SUCCESS;
}

static int fail_step(const coll_dgram_bcast_t *bcast, const coll_dgram_error_t *error)
{
    coll_dgram_handler_correct(bcast->comm->error_handler);
    return join.step == SIZE ? error->code : fail_exchange_of_members(bcast, error);
}

static int take_step(const coll_dgram_bcast_t *bcast)
{
    const coll_dgram_error_t *untold = take(&join.untold);
    const coll_dgram_error_t *error = take(&join.pending);
    if (error != NULL) {
        return fail_step(bcast, error);
    }
    if (untold != NULL) {
        tell_group(bcast, untold);
        return fail_step(bcast, untold);
    }
    int rc = broadcast_data(bcast);
    error = coll_dgram_error_find(rc);
    if (bcast->root == bcast->comm->c_my_rank) {
        /* The other leader counts on this one to carry on, until there is something to break. */
        return error != NULL ? OMPI_SUCCESS : rc;
    }
    if (rc == OMPI_SUCCESS && memcmp(bcast->buffer, &mark, sizeof(mark)) == 0) {
        error = hear_leader(bcast);
    }
    return error != NULL ? fail_step(bcast, error) : rc;
}

static size_t bytes_of(const coll_dgram_bcast_t *bcast)
{
    return (size_t)bcast->count * bcast->type->super.size;
}

static int broadcast_with_relay(coll_dgram_comm_t *state, const coll_dgram_bcast_t *bcast)
{
    int rc = broadcast_data(bcast);
    bool failed = coll_dgram_error_find(rc) != NULL;
    bool is_root = bcast->root == bcast->comm->c_my_rank;
    coll_dgram_relay(state,
                     &(coll_dgram_relay_t){.given = is_root ? bcast->buffer : NULL,
                                           .given_bytes = bytes_of(bcast),
                                           .missing = failed && !is_root ? bcast->buffer : NULL,
                                           .missing_bytes = bytes_of(bcast),
                                           .source = bcast->root});
    return failed ? OMPI_SUCCESS : rc;
}

/* The leaders have just tried to swap their lists, or the lengths of those. */
static void relay_between_leaders(coll_dgram_comm_t *leaders, const coll_dgram_bcast_t *bcast)
{
    size_t list_bytes = 0;
    void *list = coll_dgram_pack_members(bcast->comm->c_local_group, &list_bytes);
    if (list == NULL) {
        coll_dgram_out_of_memory();
    }
    int length = (int)list_bytes;
    coll_dgram_relay(leaders, &(coll_dgram_relay_t){
                                  .given = join.step == LIST ? list : &length,
                                  .given_bytes = join.step == LIST ? list_bytes : sizeof(length),
                                  .missing = take(&join.untold) != NULL ? bcast->buffer : NULL,
                                  .missing_bytes = bytes_of(bcast),
                                  .source = !leaders->comm->c_my_rank});
    free(list);
}

static int take_step_from_groups(coll_dgram_comm_t *state, const coll_dgram_bcast_t *bcast)
{
    join.local = NULL;
    if (join.step != SIZE && state->partner != NULL) {
        relay_between_leaders(state->partner, bcast);
    }
    return broadcast_with_relay(state, bcast);
}

int coll_dgram_join_bcast(const coll_dgram_bcast_t *bcast)
{
    coll_dgram_comm_t *state = coll_dgram_comm_find(bcast->comm);
    if (coll_dgram_called_from(&joiners[CONNECT], 1)) {
        return broadcast_with_relay(state, bcast);
    }
    int rc = state->internal ? take_step_from_groups(state, bcast) : take_step(bcast);
    join.step = rc == OMPI_SUCCESS && join.step != LIST ? join.step + 1 : SIZE;
    return rc;
}

/*
 * MPI_Intercomm_create_from_groups makes a communicator for the local group, and then one for the
 * leaders. Whoever left after either would leave the others waiting in the runtime. So both are
 * made even if they are broken, and they break together, which fails the last step.
 */
coll_dgram_comm_t *coll_dgram_join_track(ompi_communicator_t *comm)
{
    if (OMPI_COMM_IS_INTER(comm)) {
        coll_dgram_comm_t *state = coll_dgram_track(comm);
        if (join.pending != NULL) {
            coll_dgram_break(comm, take(&join.pending));
        }
        return state;
    }
    if (!coll_dgram_comm_is_from_group(comm) || !coll_dgram_called_from(&joiners[FROM_GROUPS], 1)) {
        return coll_dgram_track(comm);
    }
    coll_dgram_comm_t *state = coll_dgram_track_internal(comm, join.local);
    join.local = comm;
    return state;
}
