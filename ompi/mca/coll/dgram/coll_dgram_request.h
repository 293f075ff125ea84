/* SPDX-License-Identifier: BSD-3-Clause */

/* ob1's requests: finding them all, deciding which must fail, and failing them. */
#ifndef MCA_COLL_DGRAM_REQUEST_H
#define MCA_COLL_DGRAM_REQUEST_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"
#include "ompi/mca/pml/base/pml_base_request.h"

/* Call while no request is in use. Each is put on the roster, and is started through `start`. */
void coll_dgram_requests_open(ompi_request_start_fn_t start);

/* NULL unless `request` is ob1's. */
mca_pml_base_request_t *coll_dgram_as_pml_request(ompi_request_t *request);

/*
 * The gate keeps requests from being started or cancelled while another thread fails them. Any
 * number of threads may be inside it, and a thread may enter again. Closing it waits for them to
 * leave, and gives up rather than wait long, or for the calling thread itself.
 */
void coll_dgram_gate_enter_threaded(void);
void coll_dgram_gate_leave_threaded(void);
bool coll_dgram_gate_close(void);

static inline void coll_dgram_gate_enter(void)
{
    if (opal_using_threads()) {
        coll_dgram_gate_enter_threaded();
    }
}

/* Also opens the gate that this thread closed. */
static inline void coll_dgram_gate_leave(void)
{
    if (opal_using_threads()) {
        coll_dgram_gate_leave_threaded();
    }
}

/*
 * Whether such a message belongs to a collective on its communicator. Those complete as successes
 * when they fail, so that no algorithm takes its error path; the wrapper returns the error.
 */
bool coll_dgram_is_collective(const ompi_communicator_t *comm, int tag, size_t count,
                              const ompi_datatype_t *type);

/* Completes a request that ob1 has set up but not started. */
void coll_dgram_request_fail_unstarted(mca_pml_base_request_t *request,
                                       const coll_dgram_error_t *error);

/*
 * Makes an ordinary failed request out of a persistent one, which ob1 can set up without starting
 * it. `rc` is the result of that, and is passed on.
 */
int coll_dgram_request_fail_new(int rc, ompi_request_t **request, const coll_dgram_error_t *error);

/* With the gate closed: completes a receive, unless it has just found its match. */
void coll_dgram_request_fail_unmatched(mca_pml_base_request_t *request,
                                       const coll_dgram_error_t *error);

/* With the gate closed: completes a transfer with a lost peer. ob1 never gets the request back. */
void coll_dgram_request_abandon(mca_pml_base_request_t *request, const coll_dgram_error_t *error);

/*
 * With the gate closed: completes a collective's transfer with a live peer, which may not call MPI
 * for a long time. Returns false if it cannot, and the transfer must then run to its end.
 */
bool coll_dgram_request_detach(mca_pml_base_request_t *request, const coll_dgram_error_t *error);

#endif
