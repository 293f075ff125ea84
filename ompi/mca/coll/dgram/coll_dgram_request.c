/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_request.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_roster.h"
#include "ompi/mca/coll/dgram/coll_dgram_route.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"
#include "ompi/mca/pml/base/pml_base_sendreq.h"

#include <pthread.h>
#include <time.h>

#define GATE_PATIENCE_NS 50000000L
#define NS_PER_S 1000000000L

/* The collectives' tags start here and go down. */
#define HIGHEST_COLLECTIVE_TAG (-7)

static ompi_request_start_fn_t guarded_start;

/* ob1's own, for receives [0] and sends [1]. */
static ompi_request_free_fn_t stock_free[2];
static ompi_request_cancel_fn_t stock_cancel[2];

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int gate_depth;

/* Set while this thread cancels a receive in order to fail it. */
static _Thread_local const coll_dgram_error_t *cancelling_for;

void coll_dgram_gate_enter_threaded(void)
{
    if (gate_depth++ == 0) {
        pthread_rwlock_rdlock(&gate);
    }
}

void coll_dgram_gate_leave_threaded(void)
{
    if (--gate_depth == 0) {
        pthread_rwlock_unlock(&gate);
    }
}

bool coll_dgram_gate_close(void)
{
    if (!opal_using_threads()) {
        return true;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + GATE_PATIENCE_NS) / NS_PER_S;
    deadline.tv_nsec = (deadline.tv_nsec + GATE_PATIENCE_NS) % NS_PER_S;
    if (gate_depth > 0 || pthread_rwlock_clockwrlock(&gate, CLOCK_MONOTONIC, &deadline) != 0) {
        return false;
    }
    gate_depth = 1;
    return true;
}

static bool is_send(const ompi_request_t *request)
{
    return ((const mca_pml_base_request_t *)request)->req_type == MCA_PML_REQUEST_SEND;
}

/* Given a failed receive, ob1 would take it off a queue that it is not on. */
static int cancel(ompi_request_t *request, int flag)
{
    coll_dgram_gate_enter();
    bool failed = !is_send(request) && REQUEST_COMPLETE(request);
    int rc = failed ? OMPI_SUCCESS : stock_cancel[is_send(request)](request, flag);
    coll_dgram_gate_leave();
    return rc;
}

static int adopt(opal_free_list_item_t *item, void *list)
{
    mca_pml_base_request_t *request = (mca_pml_base_request_t *)item;
    bool send = list == &mca_pml_base_send_requests;
    stock_free[send] = request->req_ompi.req_free;
    stock_cancel[send] = request->req_ompi.req_cancel;
    request->req_type = send ? MCA_PML_REQUEST_SEND : MCA_PML_REQUEST_RECV;
    /* The sweep reads these, and ob1 sets them only at first use. */
    request->req_pml_complete = true;
    request->req_proc = NULL;
    request->req_ompi.req_status.MPI_ERROR = MPI_SUCCESS;
    request->req_ompi.req_start = guarded_start;
    request->req_ompi.req_cancel = cancel;
    coll_dgram_roster_enrol(request);
    return OPAL_SUCCESS;
}

/* The list shows us each request once, when it allocates it, so messages pay nothing. */
static void adopt_list(opal_free_list_t *list)
{
    opal_list_item_t *adopted = NULL;
    for (opal_list_item_t *item; (item = opal_lifo_pop(&list->super)) != NULL; adopted = item) {
        adopt((opal_free_list_item_t *)item, list);
        item->opal_list_next = adopted;
    }
    for (opal_list_item_t *item; (item = adopted) != NULL;) {
        adopted = (opal_list_item_t *)item->opal_list_next;
        opal_free_list_return(list, (opal_free_list_item_t *)item);
    }
    list->item_init = adopt;
    list->ctx = list;
}

void coll_dgram_requests_open(ompi_request_start_fn_t start)
{
    guarded_start = start;
    adopt_list(&mca_pml_base_send_requests);
    adopt_list(&mca_pml_base_recv_requests);
}

mca_pml_base_request_t *coll_dgram_as_pml_request(ompi_request_t *request)
{
    return request->req_cancel == cancel ? (mca_pml_base_request_t *)request : NULL;
}

bool coll_dgram_is_collective(const ompi_communicator_t *comm, int tag, size_t count,
                              const ompi_datatype_t *type)
{
    /* MPI_Intercomm_create's two leaders may well talk over a communicator that is broken. */
    bool between_leaders =
        tag == OMPI_COMM_ALLREDUCE_TAG && OMPI_COMM_IS_INTRA(comm) && count == 1 && type == MPI_INT;
    return tag <= HIGHEST_COLLECTIVE_TAG && !between_leaders;
}

/* ob1 does not clear the error when it reuses a request, and Open MPI would report it again. */
static int free_failed(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    coll_dgram_lock();
    coll_dgram_schedule_fail_holder(request);
    coll_dgram_unlock();
    request->req_status.MPI_ERROR = MPI_SUCCESS;
    request->req_free = stock_free[is_send(request)];
    return request->req_free(handle);
}

static void set_failed_status(mca_pml_base_request_t *request, const coll_dgram_error_t *error)
{
    ompi_status_public_t *status = &request->req_ompi.req_status;
    status->_cancelled = false;
    status->_ucount = 0;
    if (coll_dgram_is_collective(request->req_comm, request->req_tag, request->req_count,
                                 request->req_datatype)) {
        status->MPI_ERROR = MPI_SUCCESS;
        if (!is_send(&request->req_ompi)) {
            coll_dgram_note_unreceived(request->req_comm, request->req_tag);
        }
    } else {
        request->req_ompi.req_free = free_failed;
        status->MPI_ERROR = error->code;
    }
    if (!is_send(&request->req_ompi) && request->req_count == 1) {
        coll_dgram_lock();
        coll_dgram_break(coll_dgram_schedule_fill_receive(request->req_addr, request->req_tag),
                         error);
        coll_dgram_unlock();
    }
}

/*
 * Like ompi_request_complete(), but wakes a thread in MPI_Waitall only once. It returns at the
 * first error, and a second signal would go to its dead stack frame.
 */
static void complete(ompi_request_t *request)
{
    int error = request->req_status.MPI_ERROR;
    ompi_wait_sync_t *sync =
        __atomic_exchange_n((void **)&request->req_complete, REQUEST_COMPLETED, __ATOMIC_SEQ_CST);
    if (sync != REQUEST_PENDING && sync != REQUEST_COMPLETED && sync->count > 0) {
        wait_sync_update(sync, 1, error);
    }
}

void coll_dgram_request_fail_unstarted(mca_pml_base_request_t *request,
                                       const coll_dgram_error_t *error)
{
    request->req_ompi.req_state = OMPI_REQUEST_ACTIVE;
    request->req_ompi.req_status.MPI_SOURCE = request->req_peer;
    request->req_ompi.req_status.MPI_TAG = request->req_tag;
    set_failed_status(request, error);
    ompi_request_complete(&request->req_ompi, false);
}

int coll_dgram_request_fail_new(int rc, ompi_request_t **request, const coll_dgram_error_t *error)
{
    if (rc == OMPI_SUCCESS) {
        (*request)->req_persistent = false;
        coll_dgram_request_fail_unstarted((mca_pml_base_request_t *)*request, error);
    }
    return rc;
}

static int turn_cancel_into_failure(ompi_request_t *request)
{
    if (cancelling_for == NULL || !request->req_status._cancelled) {
        return OMPI_SUCCESS;
    }
    set_failed_status((mca_pml_base_request_t *)request, cancelling_for);
    complete(request);
    return 1; /* completed here */
}

/*
 * Whether a part of Open MPI follows this request with a callback. Those of collectives may run;
 * the others belong to one-sided operations, and would carry on as if the data had arrived.
 */
static bool has_callback(const mca_pml_base_request_t *request, const coll_dgram_error_t *error)
{
    ompi_request_complete_fn_t callback = request->req_ompi.req_complete_cb;
    if (callback == NULL || callback == turn_cancel_into_failure) {
        return false;
    }
    if (request->req_tag > HIGHEST_COLLECTIVE_TAG) {
        coll_dgram_error_abort(error);
    }
    return true;
}

void coll_dgram_request_fail_unmatched(mca_pml_base_request_t *request,
                                       const coll_dgram_error_t *error)
{
    if (!has_callback(request, error)) {
        request->req_ompi.req_complete_cb = turn_cancel_into_failure;
    }
    cancelling_for = error;
    cancel(&request->req_ompi, true);
    cancelling_for = NULL;
}

void coll_dgram_request_abandon(mca_pml_base_request_t *request, const coll_dgram_error_t *error)
{
    set_failed_status(request, error);
    if (has_callback(request, error)) {
        ompi_request_complete(&request->req_ompi, true);
    } else {
        complete(&request->req_ompi);
    }
}

/* Fragments and acknowledgements that name the request may arrive at any later time. */
static int free_handle_only(ompi_request_t **handle)
{
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/*
 * ob1 puts off a send that finds no memory. Its first piece must not be withheld, since every later
 * message on the communicator would wait behind it.
 */
static bool has_begun(const mca_pml_base_send_request_t *send, const mca_btl_base_module_t *btl)
{
    return send->req_bytes_packed == 0 || send->req_base.req_convertor.bConverted > 0 ||
           btl->btl_rndv_eager_limit == 0;
}

/* On another transport, the peer may have the buffer's address and use it whenever it likes. */
bool coll_dgram_request_detach(mca_pml_base_request_t *request, const coll_dgram_error_t *error)
{
    const mca_bml_base_btl_t *route = coll_dgram_sole_route(request->req_proc);
    if (route == NULL) {
        return false;
    }
    if (!is_send(&request->req_ompi)) {
        mca_btl_dgram_detach_receive(&request->req_convertor);
    } else if (has_begun((mca_pml_base_send_request_t *)request, route->btl)) {
        mca_btl_dgram_detach_send(route->btl_endpoint, &request->req_convertor);
    } else {
        return false;
    }
    request->req_pml_complete = true; /* or ob1 could complete it a second time */
    request->req_ompi.req_free = free_handle_only;
    coll_dgram_request_abandon(request, error);
    return true;
}
