/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_join.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_stack.h"

#include <string.h>

/* No size or length is negative, and no list of members starts like this. */
static const int mark = -0x2d67a3e1;

#define MEMBERS_MAX (1 << 20)

enum {
    CREATE,
    CREATE_BENEATH,
    FROM_GROUPS,
    JOINER_COUNT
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
    /* This rank has agreed to go on to the runtime, so others may be waiting there. */
    bool committed;
    /* The communicator just made for the local group, until the first broadcast on it. */
    const ompi_communicator_t *local;
} join;

void coll_dgram_join_open(void)
{
    joiners[CREATE] = coll_dgram_function_find("PMPI_Intercomm_create");
    joiners[CREATE_BENEATH] = coll_dgram_function_find("ompi_intercomm_create");
    joiners[FROM_GROUPS] = coll_dgram_function_find("ompi_intercomm_create_from_groups");
}

static bool is_joining(void)
{
    return coll_dgram_called_from(joiners, JOINER_COUNT);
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
    bool joining = is_joining();
    join.step = joining ? join.step : SIZE;
    return joining;
}

bool coll_dgram_join_defer(const coll_dgram_error_t *error)
{
    if (!is_joining()) {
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
    join.local = NULL;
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

/*
 * Whoever gets the list in MPI_Intercomm_create_from_groups goes on to wait for everyone in the
 * runtime, where no error can reach it. So a leader parts with its list only when all its group has
 * come that far. Until then a rank may fail; afterwards it can only end the job.
 */
static void leave_nobody_waiting(ompi_communicator_t *comm, int rc)
{
    const coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (!state->internal) {
        return;
    }
    const coll_dgram_error_t *error = coll_dgram_error_find(rc);
    if (join.step == LIST && join.committed && error != NULL) {
        coll_dgram_error_abort(error);
    }
    join.committed = join.step == LIST_LENGTH && join.pending == NULL && state->broken == NULL;
    if (join.committed) {
        /* If this fails, so does the next step. */
        comm->c_coll->coll_barrier(comm, comm->c_coll->coll_barrier_module);
    }
}

int coll_dgram_join_bcast(const coll_dgram_bcast_t *bcast)
{
    int rc = take_step(bcast);
    leave_nobody_waiting(bcast->comm, rc);
    join.step = rc == OMPI_SUCCESS && join.step != LIST ? join.step + 1 : SIZE;
    return rc;
}

/*
 * MPI_Intercomm_create_from_groups makes a communicator for the local group, and then one for the
 * leaders. Whoever left after either would leave the others waiting in the runtime. So both are
 * made even if they are broken, and they break together, which fails every later step.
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
