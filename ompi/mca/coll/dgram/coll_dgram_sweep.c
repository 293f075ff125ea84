/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_sweep.h"

#include "ompi/mca/coll/dgram/coll_dgram_arrival.h"
#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_drain.h"
#include "ompi/mca/coll/dgram/coll_dgram_request.h"
#include "ompi/mca/coll/dgram/coll_dgram_roster.h"
#include "ompi/mca/coll/dgram/coll_dgram_route.h"
#include "ompi/mca/pml/base/pml_base_bsend.h"
#include "ompi/mca/pml/base/pml_base_sendreq.h"
#include "ompi/runtime/mpiruntime.h"

/* A loop that probes at least once in this much time spent inside MPI waits without a break. */
#define PROBE_MEMORY_TICKS (1000 / MCA_BTL_DGRAM_TICK_MS)

static bool running;
static bool losses_are_fatal;

static void await_proc(ompi_proc_t *proc, bool may_finalize)
{
    const mca_bml_base_btl_t *route = coll_dgram_route(proc);
    if (route != NULL) {
        mca_btl_dgram_await(route->btl_endpoint, may_finalize);
    }
}

static void keep_awaited(coll_dgram_comm_t *state, int peer, uint8_t ticks)
{
    if (state->polled_ticks == NULL) {
        coll_dgram_lock();
        if (state->polled_ticks == NULL) {
            state->polled_ticks =
                coll_dgram_must_allocate((size_t)coll_dgram_peer_count(state) + 1);
        }
        coll_dgram_unlock();
    }
    _Atomic uint8_t *left = &state->polled_ticks[coll_dgram_peer_slot(peer)];
    if (*left < ticks) {
        *left = ticks;
        state->polled = true;
    }
}

void coll_dgram_note_probe(const ompi_communicator_t *comm, int peer)
{
    coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state != NULL) {
        keep_awaited(state, peer, PROBE_MEMORY_TICKS);
    }
}

void coll_dgram_note_blocked_probe(ompi_communicator_t *comm, int peer)
{
    if (peer != MPI_ANY_SOURCE) {
        await_proc(ompi_comm_peer_lookup(comm, peer), false);
    }
}

/* Counts down a slot, and returns whether it was still awaited. */
static bool spend_tick(coll_dgram_comm_t *state, int peer)
{
    _Atomic uint8_t *left = &state->polled_ticks[coll_dgram_peer_slot(peer)];
    if (*left == 0) {
        return false;
    }
    if (--*left > 0) {
        state->polled = true;
    }
    return true;
}

static void await_polled_peers(coll_dgram_comm_t *state)
{
    bool any = spend_tick(state, MPI_ANY_SOURCE);
    for (int peer = 0; peer < coll_dgram_peer_count(state); peer++) {
        if (spend_tick(state, peer) || any) {
            await_proc(ompi_comm_peer_lookup(state->comm, peer), true);
        }
    }
}

/* A buffered send is complete for its caller long before it gives back its part of the buffer. */
static bool holds_send_buffer(const mca_pml_base_request_t *request)
{
    const mca_pml_base_send_request_t *send = (const mca_pml_base_send_request_t *)request;
    return request->req_ompi.req_state != OMPI_REQUEST_INVALID &&
           request->req_type == MCA_PML_REQUEST_SEND && !request->req_pml_complete &&
           send->req_send_mode == MCA_PML_BASE_SEND_BUFFERED && send->req_addr != request->req_addr;
}

static bool is_pending(const mca_pml_base_request_t *request)
{
    bool pending =
        request->req_ompi.req_state == OMPI_REQUEST_ACTIVE && !REQUEST_COMPLETE(&request->req_ompi);
    atomic_thread_fence(memory_order_acquire);
    return pending && !request->req_pml_complete &&
           (request->req_type == MCA_PML_REQUEST_SEND || request->req_type == MCA_PML_REQUEST_RECV);
}

static bool is_in_use(const mca_pml_base_request_t *request)
{
    return is_pending(request) || holds_send_buffer(request);
}

static bool is_unmatched(const mca_pml_base_request_t *request)
{
    return request->req_type == MCA_PML_REQUEST_RECV &&
           request->req_ompi.req_status.MPI_SOURCE == MPI_ANY_SOURCE;
}

/* Others may be through MPI_Finalize's fence, and gone, while this rank is still in it. */
static bool is_left_behind(const mca_pml_base_request_t *request)
{
    return request->req_type == MCA_PML_REQUEST_RECV &&
           ompi_mpi_state == OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

/*
 * Other threads may be reusing a request as we read it, which at worst has a peer probed for one
 * tick. Procs live until the end, and the lock keeps alive any communicator that we come upon.
 */
static bool await_peer_of(mca_pml_base_request_t *request)
{
    if (!is_in_use(request)) {
        return false;
    }
    coll_dgram_comm_t *state;
    if (request->req_peer != MPI_ANY_SOURCE || !is_unmatched(request)) {
        await_proc(request->req_proc, is_left_behind(request));
    } else if ((state = coll_dgram_comm_find(request->req_comm)) != NULL) {
        keep_awaited(state, MPI_ANY_SOURCE, 1);
    }
    return true;
}

static void await_peers(void)
{
    coll_dgram_roster_walk(await_peer_of);
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        if (state->polled && atomic_exchange(&state->polled, false)) {
            await_polled_peers(state);
        }
    }
}

static void settle_send(coll_dgram_comm_t *state, mca_pml_base_request_t *request, bool collective)
{
    const coll_dgram_error_t *error = coll_dgram_comm_peer_error(state, request->req_peer);
    if (error == NULL) {
        if (collective && !coll_dgram_request_detach(request, state->broken)) {
            coll_dgram_ask_to_drain(state, request->req_tag);
        }
        return;
    }
    if (holds_send_buffer(request)) {
        mca_pml_base_bsend_request_fini(&request->req_ompi);
    }
    if (is_pending(request)) {
        coll_dgram_request_abandon(request, error);
    }
}

static void settle_receive(coll_dgram_comm_t *state, mca_pml_base_request_t *request,
                           bool collective)
{
    const coll_dgram_error_t *error;
    if (is_unmatched(request)) {
        error = collective || state->internal
                    ? state->broken
                    : coll_dgram_comm_peer_error(state, request->req_peer);
        if (error != NULL) {
            coll_dgram_request_fail_unmatched(request, error);
        }
    } else {
        error = coll_dgram_comm_peer_error(state, request->req_ompi.req_status.MPI_SOURCE);
        if (error != NULL) {
            coll_dgram_request_abandon(request, error);
        } else if (collective) {
            coll_dgram_request_detach(request, state->broken);
        }
    }
}

static bool settle(mca_pml_base_request_t *request)
{
    if (!is_in_use(request)) {
        return false;
    }
    coll_dgram_comm_t *state = coll_dgram_comm_find(request->req_comm);
    if (state == NULL || state->broken == NULL) {
        return true;
    }
    bool collective = coll_dgram_is_collective(request->req_comm, request->req_tag,
                                               request->req_count, request->req_datatype);
    if (request->req_type == MCA_PML_REQUEST_SEND) {
        settle_send(state, request, collective);
    } else {
        settle_receive(state, request, collective);
    }
    return true;
}

/* Runs at every tick after a failure, so whatever slips past one pass is caught by the next. */
static void fail_doomed_requests(void)
{
    if (!coll_dgram_gate_close()) {
        return;
    }
    coll_dgram_lock();
    coll_dgram_roster_walk(settle);
    coll_dgram_unlock();
    coll_dgram_gate_leave();
}

static void on_tick(void)
{
    if (!running) {
        return;
    }
    if (coll_dgram_in_trouble()) {
        fail_doomed_requests();
        coll_dgram_breaks_tick();
        coll_dgram_drain_soon();
    }
    coll_dgram_lock();
    await_peers();
    coll_dgram_unlock();
    /* A blocking probe then says again that it waits, or finds that its peer is lost. */
    coll_dgram_arrivals_stir();
}

static void on_loss(const mca_btl_dgram_loss_t *loss)
{
    if (!running) {
        return;
    }
    if (losses_are_fatal) {
        mca_btl_dgram_abort(loss);
    }
    coll_dgram_break_for_loss(loss);
    fail_doomed_requests();
}

void coll_dgram_sweep_start(bool fatal)
{
    static const mca_btl_dgram_listener_t listener = {.tick = on_tick, .lost = on_loss};
    losses_are_fatal = fatal;
    running = true;
    mca_btl_dgram_listen(&listener);
}

void coll_dgram_sweep_stop(void)
{
    running = false;
    coll_dgram_drain_stop();
}
