/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_caller.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

/* Enough to get from here through the wrappers to the MPI function. */
#define STACK_FRAMES 10

#define MEMBERS_MAX (1 << 20)

/* Those on which MPI_Dist_graph_create receives its edges. */
#define EDGE_IN_TAG (-50)
#define EDGE_OUT_TAG (-51)

_Thread_local coll_dgram_posted_t coll_dgram_posted;

/* An error that this thread was not given, and is to get from a later step of the same call. */
static _Thread_local const coll_dgram_error_t *deferred_error;

/* Matches the profiling name and longer ones too. */
static bool lies_in(const void *address, const char *function)
{
    Dl_info info;
    return dladdr(address, &info) != 0 && info.dli_sname != NULL &&
           strstr(info.dli_sname, function) != NULL;
}

static bool called_from(const char *function)
{
    void *frames[STACK_FRAMES];
    for (int i = 0, count = backtrace(frames, STACK_FRAMES); i < count; i++) {
        if (lies_in(frames[i], function)) {
            return true;
        }
    }
    return false;
}

/* The leader goes on to the broadcast in which its group waits, and fails there with it. */
static bool defer_to_bcast(const coll_dgram_error_t *error)
{
    if (!called_from("MPI_Intercomm_create")) {
        return false;
    }
    deferred_error = error;
    return true;
}

int coll_dgram_send_failed(const coll_dgram_error_t *error, coll_dgram_posted_t posted)
{
    if (posted.handle != NULL && lies_in(posted.poster, "MPI_Sendrecv")) {
        ompi_request_cancel(*posted.handle);
        ompi_request_wait_completion(*posted.handle);
        if (!COLL_DGRAM_SENDRECV_WAITS) {
            ompi_request_free(posted.handle);
        }
        return error->code;
    }
    if (called_from("MPI_Sendrecv")) {
        return COLL_DGRAM_SENDRECV_SAFE_ERROR(error->code);
    }
    return defer_to_bcast(error) ? OMPI_SUCCESS : error->code;
}

int coll_dgram_wait_failed(const coll_dgram_error_t *error, ompi_request_t **request)
{
    return defer_to_bcast(error) ? ompi_request_free(request) : error->code;
}

void coll_dgram_bcast_starting(const ompi_communicator_t *comm)
{
    if (deferred_error != NULL) {
        coll_dgram_break(comm, deferred_error);
    }
}

/*
 * Answers the broadcast of the other group's members, or of that list's length, with this process
 * over and over. MPI_Intercomm_create then finds that the groups overlap, an error that it reports.
 */
static bool feign_overlap(void *buffer, size_t count, const ompi_datatype_t *type)
{
    int32_t length = 0;
    void *entry = ompi_mpi_param_check ? coll_dgram_pack_self(&length) : NULL;
    if (entry == NULL) {
        return false;
    }
    if (type == MPI_INT) {
        *(int *)buffer = length * MEMBERS_MAX;
    }
    for (size_t end = (size_t)length; type != MPI_INT && end <= count; end += (size_t)length) {
        memcpy((char *)buffer + end - length, entry, (size_t)length);
    }
    free(entry);
    return true;
}

int coll_dgram_bcast_failed(const coll_dgram_error_t *error, bool at_root, void *buffer,
                            size_t count, const ompi_datatype_t *type)
{
    bool leaders_cut_off = coll_dgram_take_deferred_error() != NULL;
    if (!called_from("MPI_Intercomm_create")) {
        return error->code;
    }
    /* The other leader counts on this one to carry on, until they have a communicator to break. */
    if (at_root && !leaders_cut_off) {
        return OMPI_SUCCESS;
    }
    /* After an error here it would return MPI_SUCCESS and no communicator. */
    if (!COLL_DGRAM_RPROCS_REPORTS && called_from("ompi_comm_get_rprocs")) {
        if (!feign_overlap(buffer, count, type)) {
            coll_dgram_error_abort(error);
        }
        return OMPI_SUCCESS;
    }
    return error->code;
}

void coll_dgram_edge_count_failed(const coll_dgram_error_t *error, void *degrees)
{
    if (called_from("MPI_Dist_graph_create")) {
        memset(degrees, 0, 2 * sizeof(int));
        deferred_error = error;
    }
}

void coll_dgram_receive_ended(const ompi_communicator_t *comm, int tag, void *buffer, size_t count,
                              ompi_status_public_t *status)
{
    if (tag != EDGE_IN_TAG && tag != EDGE_OUT_TAG) {
        return;
    }
    const coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state != NULL && state->broken != NULL) {
        status->_ucount = count * sizeof(int);
        memset(buffer, 0, status->_ucount);
        deferred_error = state->broken;
    }
}

const coll_dgram_error_t *coll_dgram_take_deferred_error(void)
{
    const coll_dgram_error_t *error = deferred_error;
    deferred_error = NULL;
    return error;
}
