/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The requests of ob1's that may be in use. One joins when it is started, and leaves when a walk
 * finds it idle. So a walk costs nothing for requests that were needed only long ago, and a request
 * that is used again and again joins once.
 */
#ifndef MCA_COLL_DGRAM_ROSTER_H
#define MCA_COLL_DGRAM_ROSTER_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"
#include "ompi/mca/pml/base/pml_base_request.h"

#include <stdatomic.h>

/* If nobody will report starts, each request must be enrolled once and is `permanent`. */
void coll_dgram_roster_open(bool permanent);

/* Harmless if it is on the roster. */
void coll_dgram_roster_enrol(mca_pml_base_request_t *request);

/* Requests are never registered memory, so that pointer is our link. NULL: not on the roster. */
static inline mca_pml_base_request_t *_Atomic *
coll_dgram_roster_link(mca_pml_base_request_t *request)
{
    return (mca_pml_base_request_t * _Atomic *)&request->req_ompi.super.registration;
}

static inline void coll_dgram_roster_note_start(mca_pml_base_request_t *request)
{
    if (request->req_pml_complete) {
        return;
    }
    /* Either we see that a walk has dropped it, or that walk sees it started. */
    if (opal_using_threads()) {
        atomic_thread_fence(memory_order_seq_cst);
    }
    if (*coll_dgram_roster_link(request) == NULL) {
        coll_dgram_roster_enrol(request);
    }
}

/* Returns whether the request is in use. It may be called twice for one in a walk. */
typedef bool coll_dgram_visitor_t(mca_pml_base_request_t *request);

/* Walks must not overlap. */
void coll_dgram_roster_walk(coll_dgram_visitor_t *visit);

#endif
