/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_nonblocking.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_request.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"
#include "ompi/mca/coll/dgram/coll_dgram_veto.h"
#include "ompi/mca/pml/pml.h"

/* libnbc's: no other component has persistent collectives that use the PML. */
static ompi_request_start_fn_t stock_start;

/* Whether the collective is a constructor's. It then succeeds, and the constructor fails later. */
static bool fail_constructor(const coll_dgram_comm_t *state, void *result)
{
    if (result == NULL) {
        return false;
    }
    coll_dgram_lock();
    coll_dgram_veto_cast(result, state->broken);
    ompi_communicator_t *created = coll_dgram_schedule_fill_result(result);
    coll_dgram_break(created, state->broken);
    coll_dgram_unlock();
    return created != NULL;
}

static void report(const coll_dgram_comm_t *state, ompi_request_t *request, void *result)
{
    if (!fail_constructor(state, result)) {
        coll_dgram_request_blame(request, state->comm, state->broken);
    }
}

int coll_dgram_refuse_start(const coll_dgram_comm_t *state, ompi_request_t **request, void *result)
{
    if (fail_constructor(state, result)) {
        *request = &ompi_request_empty;
        return OMPI_SUCCESS;
    }
    coll_dgram_gate_enter();
    int rc = mca_pml.pml_irecv_init(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, state->comm,
                                    request);
    rc = coll_dgram_request_fail_new(rc, request, state->broken);
    coll_dgram_gate_leave();
    return rc;
}

/* The request may hold no reference, so unless it is broken its communicator may be gone by now. */
static int on_completion(ompi_request_t *request)
{
    if (!coll_dgram_in_trouble()) {
        return OMPI_SUCCESS;
    }
    coll_dgram_lock();
    const coll_dgram_comm_t *state = coll_dgram_comm_search(request->req_mpi_object.comm);
    if (state != NULL && state->broken != NULL) {
        report(state, request, request->super.ptr);
    }
    coll_dgram_unlock();
    return OMPI_SUCCESS;
}

/*
 * Requests have no payload, so the pointer to it is free for our use. Open MPI may put a callback
 * of its own in front, which passes ours the data in place of the request.
 */
static void follow(ompi_request_t *request, void *result)
{
    request->super.ptr = result;
    request->req_complete_cb_data = request;
    atomic_thread_fence(memory_order_release);
    request->req_complete_cb = on_completion;
}

static int free_and_release(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    ompi_communicator_t *comm = request->req_mpi_object.comm;
    request->req_free = (ompi_request_free_fn_t)request->super.registration;
    int rc = request->req_free(handle);
    if (rc == OMPI_SUCCESS) {
        OBJ_RELEASE(comm);
    } else {
        request->req_free = free_and_release;
    }
    return rc;
}

/*
 * The copies of a user's operations go with their communicator, which may be freed before a
 * reduction ends. Requests are never registered memory, so that pointer is free for our use.
 */
static void hold_communicator(const coll_dgram_comm_t *state, ompi_request_t *request)
{
    request->req_mpi_object.comm = state->comm;
    if (state->ops != NULL) {
        OBJ_RETAIN(state->comm);
        request->super.registration = (void *)request->req_free;
        request->req_free = free_and_release;
    }
}

void coll_dgram_follow_started(const coll_dgram_comm_t *state, ompi_request_t *request,
                               void *result)
{
    if (request == &ompi_request_empty) {
        return; /* it needed no other rank */
    }
    hold_communicator(state, request);
    follow(request, result);
    if (opal_using_threads()) {
        atomic_thread_fence(memory_order_seq_cst);
    }
    /* If it has only just broken, another thread may be completing it without the callback. */
    if (state->broken != NULL) {
        while (!REQUEST_COMPLETE(request)) {
            opal_progress();
        }
        report(state, request, result);
    }
}

static int start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        follow(requests[i], NULL);
    }
    return stock_start(count, requests);
}

void coll_dgram_follow_persistent(const coll_dgram_comm_t *state, ompi_request_t *request)
{
    request->req_status.MPI_ERROR = MPI_SUCCESS; /* it may have failed in an earlier life */
    if (request->req_type == OMPI_REQUEST_NOOP) {
        return;
    }
    hold_communicator(state, request);
    if (request->req_start != start) {
        stock_start = request->req_start;
        request->req_start = start;
    }
}
