/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The Wait and Test calls. Open MPI's own report most failed requests well; these put right the
 * cases where they would hide an error, lose a request or hang.
 */
#include "ompi/mca/coll/dgram/coll_dgram_guard.h"

#include "ompi/mca/coll/dgram/coll_dgram_caller.h"
#include "ompi/mca/coll/dgram/coll_dgram_drain.h"
#include "ompi/mca/coll/dgram/coll_dgram_request.h"

static ompi_request_fns_t stock;

static bool has_failed(const ompi_request_t *request)
{
    return REQUEST_COMPLETE(request) &&
           coll_dgram_error_find(request->req_status.MPI_ERROR) != NULL;
}

/* A persistent request that has failed and was just collected; it is to be startable again. */
static bool has_failed_persistent(const ompi_request_t *request)
{
    return request->req_state == OMPI_REQUEST_INACTIVE && has_failed(request);
}

static int skip_free(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    request->req_free = (ompi_request_free_fn_t)request->super.ptr;
    if (request->req_state == OMPI_REQUEST_INACTIVE) {
        request->req_status.MPI_ERROR = MPI_SUCCESS;
    }
    return OMPI_SUCCESS;
}

/*
 * Before it calls the error handler, Open MPI frees every failed request that it was given, even
 * persistent ones and those that it has not reported. This makes one survive that. Requests have
 * no payload, so the pointer to it is free for our use.
 */
static void spare(ompi_request_t *request)
{
    request->super.ptr = (void *)request->req_free;
    request->req_free = skip_free;
}

/* Another thread may be half way through failing our requests. */
static void await_end_of_sweep(void)
{
    coll_dgram_gate_enter();
    coll_dgram_gate_leave();
}

/* Several calls take a failed persistent request for a success. */
static int report_persistent(int rc, size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        if (has_failed_persistent(requests[i])) {
            spare(requests[i]);
            rc = MPI_ERR_IN_STATUS;
        }
    }
    return rc;
}

/* For the calls that report only the requests at `indices`, which ascend. */
static int report_some(int rc, size_t count, ompi_request_t **requests, int reported,
                       const int *indices)
{
    rc = report_persistent(rc, count, requests);
    if (rc == OMPI_SUCCESS) {
        return rc;
    }
    await_end_of_sweep();
    int next = 0;
    for (size_t i = 0; i < count; i++) {
        if (next < reported && indices[next] == (int)i) {
            next++;
        } else if (has_failed(requests[i])) {
            spare(requests[i]);
        }
    }
    return rc;
}

/* MPI_Comm_split on an intercommunicator gathers by hand, outside any wrapped collective. */
static bool is_gather_tag(int tag)
{
    return tag == OMPI_COMM_ALLGATHER_TAG;
}

/* The request's communicator, if it is a message with such a tag. */
static inline const ompi_communicator_t *comm_if(bool (*has_tag)(int tag), ompi_request_t *request)
{
    const mca_pml_base_request_t *pml = coll_dgram_as_pml_request(request);
    return pml != NULL && has_tag(pml->req_tag) ? pml->req_comm : NULL;
}

static const coll_dgram_error_t *why_broken(const ompi_communicator_t *comm)
{
    const coll_dgram_comm_t *state = comm == NULL ? NULL : coll_dgram_comm_find(comm);
    return state == NULL ? NULL : state->broken;
}

static int guard_wait(ompi_request_t **request, ompi_status_public_t *status)
{
    coll_dgram_posted.handle = NULL;
    const ompi_communicator_t *comm = (*request)->req_mpi_object.comm;
    const ompi_communicator_t *gathering = comm_if(is_gather_tag, *request);
    int rc = stock.req_wait(request, status);
    if (!coll_dgram_in_trouble()) {
        return rc;
    }
    const coll_dgram_error_t *error = why_broken(gathering);
    if (error != NULL) {
        return error->code;
    }
    error = coll_dgram_error_find(rc);
    if (error == NULL) {
        return rc;
    }
    report_persistent(rc, 1, request);
    return coll_dgram_drain_and_return(comm, coll_dgram_wait_failed(error, request));
}

static int guard_test(ompi_request_t **request, int *done, ompi_status_public_t *status)
{
    int rc = stock.req_test(request, done, status);
    if (coll_dgram_in_trouble()) {
        report_persistent(rc, 1, request);
    }
    return rc;
}

static int guard_wait_any(size_t count, ompi_request_t **requests, int *index,
                          ompi_status_public_t *status)
{
    int rc = stock.req_wait_any(count, requests, index, status);
    return coll_dgram_in_trouble() ? report_some(rc, count, requests, 1, index) : rc;
}

static int guard_test_any(size_t count, ompi_request_t **requests, int *index, int *done,
                          ompi_status_public_t *status)
{
    int rc = stock.req_test_any(count, requests, index, done, status);
    return coll_dgram_in_trouble() ? report_some(rc, count, requests, 1, index) : rc;
}

static int guard_wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                           ompi_status_public_t *statuses)
{
    int rc = stock.req_wait_some(count, requests, done, indices, statuses);
    return coll_dgram_in_trouble() ? report_some(rc, count, requests, *done, indices) : rc;
}

static int guard_test_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                           ompi_status_public_t *statuses)
{
    int rc = stock.req_test_some(count, requests, done, indices, statuses);
    return coll_dgram_in_trouble() ? report_some(rc, count, requests, *done, indices) : rc;
}

static int guard_test_all(size_t count, ompi_request_t **requests, int *done,
                          ompi_status_public_t *statuses)
{
    int rc = stock.req_test_all(count, requests, done, statuses);
    return coll_dgram_in_trouble() ? report_persistent(rc, count, requests) : rc;
}

static bool is_done(const ompi_request_t *request)
{
    return REQUEST_COMPLETE(request) || request->req_state == OMPI_REQUEST_INACTIVE;
}

static bool ended_in_error(const ompi_request_t *request)
{
    return request->req_state != OMPI_REQUEST_INACTIVE && REQUEST_COMPLETE(request) &&
           request->req_status.MPI_ERROR != MPI_SUCCESS;
}

static bool swap_waiter(ompi_request_t *request, void *from, void *to)
{
    return __atomic_compare_exchange_n((void **)&request->req_complete, &from, to, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Sleeps until all are done or one has failed, and collects none. */
static void await_all(size_t count, ompi_request_t **requests)
{
    ompi_wait_sync_t sync;
    WAIT_SYNC_INIT(&sync, (int32_t)count);
    int done = 0;
    int status = OPAL_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        if (is_done(requests[i]) || !swap_waiter(requests[i], REQUEST_PENDING, &sync)) {
            done++;
            status = ended_in_error(requests[i]) ? OPAL_ERROR : status;
        }
    }
    if (done > 0) {
        wait_sync_update(&sync, done, status);
    }
    if (SYNC_WAIT(&sync) != OPAL_SUCCESS) {
        for (size_t i = 0; i < count; i++) {
            swap_waiter(requests[i], &sync, REQUEST_PENDING);
        }
        await_end_of_sweep();
    }
    WAIT_SYNC_RELEASE(&sync);
}

typedef enum standing {
    ALL_SUCCEEDED,
    SOME_PENDING,
    ONE_FAILED
} standing_t;

static standing_t standing_of(size_t count, ompi_request_t **requests)
{
    standing_t standing = ALL_SUCCEEDED;
    for (size_t i = 0; i < count; i++) {
        if (!is_done(requests[i])) {
            standing = SOME_PENDING;
        } else if (ended_in_error(requests[i])) {
            return ONE_FAILED;
        }
    }
    return standing;
}

/* Returns the request's error, or MPI_ERR_PENDING. */
static int collect(ompi_request_t **request, ompi_status_public_t *status)
{
    int done = is_done(*request);
    int rc = done ? stock.req_test(request, &done, status) : MPI_ERR_PENDING;
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_ERROR = rc;
    }
    return rc;
}

/*
 * With threads, Open MPI 4.1's MPI_Waitall never returns if it finds a request failed already, and
 * another thread can fail one at any moment. So it is given only requests that have succeeded.
 */
static int wait_all_threaded(size_t count, ompi_request_t **requests,
                             ompi_status_public_t *statuses)
{
    standing_t standing;
    while ((standing = standing_of(count, requests)) == SOME_PENDING) {
        await_all(count, requests);
    }
    if (standing == ALL_SUCCEEDED) {
        return stock.req_wait_all(count, requests, statuses);
    }
    int rc = OMPI_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        if (collect(&requests[i], statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE
                                                                  : &statuses[i]) != MPI_SUCCESS) {
            rc = MPI_ERR_IN_STATUS;
        }
    }
    return rc;
}

static int guard_wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    const ompi_communicator_t *reordering =
        count == 0 ? NULL : comm_if(coll_dgram_is_layout_tag, requests[0]);
    int rc =
        (opal_using_threads() ? wait_all_threaded : stock.req_wait_all)(count, requests, statuses);
    if (!coll_dgram_in_trouble()) {
        return rc;
    }
    const coll_dgram_error_t *error = coll_dgram_take_deferred_error();
    if (error != NULL || (error = why_broken(reordering)) != NULL) {
        return error->code;
    }
    if (rc != OMPI_SUCCESS && statuses != MPI_STATUSES_IGNORE) {
        await_end_of_sweep();
        for (size_t i = 0; i < count; i++) {
            if (statuses[i].MPI_ERROR == MPI_ERR_PENDING) {
                collect(&requests[i], &statuses[i]);
            }
        }
    }
    return report_persistent(rc, count, requests);
}

void coll_dgram_waits_open(void)
{
    stock = ompi_request_functions;
    ompi_request_functions = (ompi_request_fns_t){
        .req_test = guard_test,
        .req_test_any = guard_test_any,
        .req_test_all = guard_test_all,
        .req_test_some = guard_test_some,
        .req_wait = guard_wait,
        .req_wait_any = guard_wait_any,
        .req_wait_all = guard_wait_all,
        .req_wait_some = guard_wait_some,
    };
}

void coll_dgram_waits_close(void)
{
    ompi_request_functions = stock;
}
