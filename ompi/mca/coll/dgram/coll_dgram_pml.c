/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ob1's entry points. A new operation that cannot succeed gets a request that has already failed.
 * Blocking calls become a start and a wait, because ob1 would reuse an abandoned request.
 */
#include "ompi/mca/coll/dgram/coll_dgram_guard.h"

#include "ompi/mca/coll/dgram/coll_dgram_arrival.h"
#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_caller.h"
#include "ompi/mca/coll/dgram/coll_dgram_join.h"
#include "ompi/mca/coll/dgram/coll_dgram_preference.h"
#include "ompi/mca/coll/dgram/coll_dgram_request.h"
#include "ompi/mca/coll/dgram/coll_dgram_roster.h"
#include "ompi/mca/coll/dgram/coll_dgram_sweep.h"
#include "ompi/mca/coll/dgram/coll_dgram_veto.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"

static mca_pml_base_module_t ob1;

static int guard_start(size_t count, ompi_request_t **requests);

/* Why a message cannot be sent, or NULL. */
static const coll_dgram_error_t *send_error(ompi_communicator_t *comm, int peer, int tag,
                                            size_t count, const ompi_datatype_t *type)
{
    const coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state == NULL) {
        return NULL;
    }
    return state->internal || coll_dgram_is_collective(comm, tag, count, type)
               ? state->broken
               : coll_dgram_comm_peer_error(state, peer);
}

/* What a peer sent before it was lost can still be received. */
static const coll_dgram_error_t *receive_error(ompi_communicator_t *comm, int peer, int tag,
                                               size_t count, const ompi_datatype_t *type)
{
    const coll_dgram_error_t *error = send_error(comm, peer, tag, count, type);
    int arrived = false;
    if (error != NULL && !coll_dgram_is_collective(comm, tag, count, type)) {
        ob1.pml_iprobe(peer, tag, comm, &arrived, MPI_STATUS_IGNORE);
    }
    return arrived ? NULL : error;
}

/* Leaves the gate after an attempt to start a request, and passes on its result. */
static inline int started(int rc, ompi_request_t *const *request)
{
    coll_dgram_gate_leave();
    /* A send that went at once gets a shared request, which is not ob1's. */
    if (rc == OMPI_SUCCESS && (*request)->req_start == guard_start) {
        coll_dgram_roster_note_start((mca_pml_base_request_t *)*request);
    }
    return rc;
}

static inline int guard_isend(const void *buffer, size_t count, ompi_datatype_t *type, int peer,
                              int tag, mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                              ompi_request_t **request)
{
    const coll_dgram_error_t *error =
        coll_dgram_in_trouble() ? send_error(comm, peer, tag, count, type) : NULL;
    coll_dgram_gate_enter();
    int rc = error == NULL
                 ? ob1.pml_isend(buffer, count, type, peer, tag, mode, comm, request)
                 : coll_dgram_request_fail_new(
                       ob1.pml_isend_init(buffer, count, type, peer, tag, mode, comm, request),
                       request, error);
    return started(rc, request);
}

static inline int post_receive(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                               ompi_communicator_t *comm, ompi_request_t **request)
{
    const coll_dgram_error_t *error =
        coll_dgram_in_trouble() ? receive_error(comm, peer, tag, count, type) : NULL;
    coll_dgram_gate_enter();
    int rc = error == NULL ? ob1.pml_irecv(buffer, count, type, peer, tag, comm, request)
                           : coll_dgram_request_fail_new(
                                 ob1.pml_irecv_init(buffer, count, type, peer, tag, comm, request),
                                 request, error);
    return started(rc, request);
}

static int guard_irecv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                       ompi_communicator_t *comm, ompi_request_t **request)
{
    int rc = post_receive(buffer, count, type, peer, tag, comm, request);
    coll_dgram_posted = (coll_dgram_posted_t){request, __builtin_return_address(0)};
    return rc;
}

static int guard_imrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                        ompi_request_t **request)
{
    coll_dgram_gate_enter();
    int rc = ob1.pml_imrecv(buffer, count, type, message, request);
    return started(rc, request);
}

static const coll_dgram_error_t *start_error(const mca_pml_base_request_t *request)
{
    return (request->req_type == MCA_PML_REQUEST_SEND ? send_error : receive_error)(
        request->req_comm, request->req_peer, request->req_tag, request->req_count,
        request->req_datatype);
}

static int guard_start(size_t count, ompi_request_t **requests)
{
    int rc = OMPI_SUCCESS;
    for (size_t i = 0; i < count && rc == OMPI_SUCCESS; i++) {
        if (requests[i] == NULL) {
            continue;
        }
        mca_pml_base_request_t *request =
            coll_dgram_in_trouble() ? coll_dgram_as_pml_request(requests[i]) : NULL;
        const coll_dgram_error_t *error = request == NULL ? NULL : start_error(request);
        coll_dgram_gate_enter();
        if (error == NULL) {
            rc = ob1.pml_start(1, &requests[i]);
        } else {
            coll_dgram_request_fail_unstarted(request, error);
        }
        started(rc, &requests[i]);
    }
    return rc;
}

static inline int finish(int rc, ompi_request_t **request, ompi_status_public_t *status)
{
    if (rc != OMPI_SUCCESS) {
        return rc;
    }
    ompi_request_wait_completion(*request);
    if (status != MPI_STATUS_IGNORE) {
        OMPI_COPY_STATUS(status, (*request)->req_status, false);
    }
    rc = (*request)->req_status.MPI_ERROR;
    ompi_request_free(request);
    return rc;
}

static int guard_send(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    coll_dgram_posted_t posted = coll_dgram_posted;
    coll_dgram_posted.handle = NULL;
    ompi_request_t *request;
    int rc = finish(guard_isend(buffer, count, type, peer, tag, mode, comm, &request), &request,
                    MPI_STATUS_IGNORE);
    const coll_dgram_error_t *error = rc == OMPI_SUCCESS ? NULL : coll_dgram_error_find(rc);
    return error == NULL ? rc : coll_dgram_send_failed(error, posted);
}

static int guard_recv(void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      ompi_communicator_t *comm, ompi_status_public_t *status)
{
    ompi_request_t *request;
    int rc = finish(post_receive(buffer, count, type, peer, tag, comm, &request), &request, status);
    if (coll_dgram_in_trouble()) {
        coll_dgram_receive_ended(comm, tag, buffer, count, status);
    }
    return rc;
}

static int guard_mrecv(void *buffer, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                       ompi_status_public_t *status)
{
    ompi_request_t *request;
    return finish(guard_imrecv(buffer, count, type, message, &request), &request, status);
}

/* Ask before looking: a probe that finds nothing drives progress, and may miss a last message. */
static const coll_dgram_error_t *probe_error(const ompi_communicator_t *comm, int peer)
{
    const coll_dgram_comm_t *state = coll_dgram_in_trouble() ? coll_dgram_comm_find(comm) : NULL;
    return state == NULL ? NULL : coll_dgram_comm_peer_error(state, peer);
}

static int found_nothing(const ompi_communicator_t *comm, int peer, const coll_dgram_error_t *error)
{
    if (error != NULL) {
        return error->code;
    }
    coll_dgram_note_probe(comm, peer);
    return OMPI_SUCCESS;
}

static int guard_iprobe(int peer, int tag, ompi_communicator_t *comm, int *found,
                        ompi_status_public_t *status)
{
    const coll_dgram_error_t *error = probe_error(comm, peer);
    int rc = ob1.pml_iprobe(peer, tag, comm, found, status);
    return rc != OMPI_SUCCESS || *found ? rc : found_nothing(comm, peer, error);
}

static int guard_improbe(int peer, int tag, ompi_communicator_t *comm, int *found,
                         ompi_message_t **message, ompi_status_public_t *status)
{
    const coll_dgram_error_t *error = probe_error(comm, peer);
    int rc = ob1.pml_improbe(peer, tag, comm, found, message, status);
    return rc != OMPI_SUCCESS || *found ? rc : found_nothing(comm, peer, error);
}

/* `message` is NULL for a probe that does not match. */
static int guard_mprobe(int peer, int tag, ompi_communicator_t *comm, ompi_message_t **message,
                        ompi_status_public_t *status)
{
    for (;;) {
        uint32_t seen = coll_dgram_arrivals();
        int found;
        int rc = message == NULL ? guard_iprobe(peer, tag, comm, &found, status)
                                 : guard_improbe(peer, tag, comm, &found, message, status);
        if (rc != OMPI_SUCCESS || found) {
            return rc;
        }
        if (coll_dgram_arrivals() == seen) {
            coll_dgram_note_blocked_probe(comm, peer);
        }
        while (coll_dgram_arrivals() == seen) {
            opal_progress();
        }
    }
}

static int guard_probe(int peer, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    return guard_mprobe(peer, tag, comm, NULL, status);
}

static int watch_add_comm(ompi_communicator_t *comm)
{
    int rc = ob1.pml_add_comm(comm);
    if (rc == OMPI_SUCCESS && coll_dgram_join_track(comm) == NULL) {
        coll_dgram_out_of_memory(); /* MPI_Init would ignore an error */
    }
    return rc;
}

/* The collectives are chosen next. */
static int guard_add_comm(ompi_communicator_t *comm)
{
    int rc = watch_add_comm(comm);
    coll_dgram_preference_amend(comm);
    coll_dgram_veto_prepare(comm);
    return rc;
}

static int guard_del_comm(ompi_communicator_t *comm)
{
    coll_dgram_lock();
    coll_dgram_comm_remove(comm);
    coll_dgram_unlock();
    return ob1.pml_del_comm(comm);
}

/* Only MPI_Finalize calls this, once the communicators are gone and before the requests go. */
static int guard_del_procs(ompi_proc_t **procs, size_t count)
{
    coll_dgram_sweep_stop();
    coll_dgram_breaks_close();
    mca_pml = ob1;
    return ob1.pml_del_procs(procs, count);
}

/* No component will be closed after a watch. */
static int watch_del_procs(ompi_proc_t **procs, size_t count)
{
    int rc = guard_del_procs(procs, count);
    coll_dgram_comms_close();
    return rc;
}

/* What it takes to know who is waited on. */
static void open_common(bool watch_only)
{
    coll_dgram_roster_open(watch_only);
    coll_dgram_requests_open(guard_start);
    ob1 = mca_pml;
    mca_pml.pml_add_comm = watch_only ? watch_add_comm : guard_add_comm;
    mca_pml.pml_del_comm = guard_del_comm;
    mca_pml.pml_del_procs = watch_only ? watch_del_procs : guard_del_procs;
    mca_pml.pml_iprobe = guard_iprobe;
    mca_pml.pml_probe = guard_probe;
    mca_pml.pml_improbe = guard_improbe;
    mca_pml.pml_mprobe = guard_mprobe;
}

void coll_dgram_pml_watch(void)
{
    open_common(true);
}

void coll_dgram_pml_guard(void)
{
    coll_dgram_callers_open();
    open_common(false);
    mca_pml.pml_isend = guard_isend;
    mca_pml.pml_send = guard_send;
    mca_pml.pml_irecv = guard_irecv;
    mca_pml.pml_recv = guard_recv;
    mca_pml.pml_imrecv = guard_imrecv;
    mca_pml.pml_mrecv = guard_mrecv;
    mca_pml.pml_start = guard_start;
}
