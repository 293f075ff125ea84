/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_nonblocking.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"

/* libnbc's: no other component has persistent collectives that use the PML. */
static ompi_request_start_fn_t stock_start;

/* With the lock held. A constructor's own collective succeeds, and the constructor fails later. */
static void report(const coll_dgram_comm_t *state, ompi_request_t *request, void *result)
{
    ompi_communicator_t *created = result == NULL ? NULL : coll_dgram_schedule_fill_result(result);
    if (created != NULL) {
        coll_dgram_break(created, state->broken);
    } else {
        coll_dgram_request_blame(request, state->comm, state->broken);
    }
}

/* The request holds no reference, so unless it is broken its communicator may be gone by now. */
static int on_completion(ompi_request_t *request)
{
    if (!coll_dgram_in_trouble()) {
        return OMPI_SUCCESS;
    }
    coll_dgram_lock();
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        if (state->comm == request->req_mpi_object.comm && state->broken != NULL) {
            report(state, request, request->super.ptr);
            break;
        }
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

int coll_dgram_follow_started(const coll_dgram_comm_t *state, ompi_request_t *request, void *result)
{
    if (request == &ompi_request_empty) {
        /* Such as a root's idle neighbour. A constructor has these only on intracommunicators. */
        return state->broken != NULL && OMPI_COMM_IS_INTER(state->comm) ? state->broken->code
                                                                        : OMPI_SUCCESS;
    }
    if (state->broken == NULL) {
        request->req_mpi_object.comm = state->comm;
        follow(request, result);
        if (opal_using_threads()) {
            atomic_thread_fence(memory_order_seq_cst);
        }
        if (state->broken == NULL) {
            return OMPI_SUCCESS;
        }
    }
    /* Another thread could complete it without seeing the callback. It has nothing to wait for. */
    while (!REQUEST_COMPLETE(request)) {
        opal_progress();
    }
    coll_dgram_lock();
    report(state, request, result);
    coll_dgram_unlock();
    return OMPI_SUCCESS;
}

static int start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        follow(requests[i], NULL);
    }
    return stock_start(count, requests);
}

void coll_dgram_follow_persistent(ompi_request_t *request)
{
    request->req_status.MPI_ERROR = MPI_SUCCESS; /* it may have failed in an earlier life */
    if (request->req_type != OMPI_REQUEST_NOOP && request->req_start != start) {
        stock_start = request->req_start;
        request->req_start = start;
    }
}
