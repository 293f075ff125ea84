/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_roster.h"

/* Ends each list, since a NULL link means that a request is on none. */
static mca_pml_base_request_t end;

/* Any thread pushes on the first. Only a walk touches the second. */
static mca_pml_base_request_t *_Atomic newcomers;
static mca_pml_base_request_t *_Atomic members;

static bool is_permanent;

void coll_dgram_roster_open(bool permanent)
{
    newcomers = &end;
    members = &end;
    is_permanent = permanent;
}

void coll_dgram_roster_enrol(mca_pml_base_request_t *request)
{
    mca_pml_base_request_t *next = NULL;
    if (!atomic_compare_exchange_strong(coll_dgram_roster_link(request), &next, &end)) {
        return;
    }
    next = newcomers;
    do {
        atomic_store_explicit(coll_dgram_roster_link(request), next, memory_order_relaxed);
    } while (!atomic_compare_exchange_weak(&newcomers, &next, request));
}

/* Returns the link that ends the list. */
static mca_pml_base_request_t *_Atomic *walk_from(mca_pml_base_request_t *_Atomic *link,
                                                  coll_dgram_visitor_t *visit)
{
    for (mca_pml_base_request_t *request; (request = *link) != &end;) {
        if (visit(request) || is_permanent) {
            link = coll_dgram_roster_link(request);
            continue;
        }
        *link = atomic_exchange(coll_dgram_roster_link(request), NULL);
        atomic_thread_fence(memory_order_seq_cst);
        if (visit(request)) {
            coll_dgram_roster_enrol(request);
        }
    }
    return link;
}

void coll_dgram_roster_walk(coll_dgram_visitor_t *visit)
{
    mca_pml_base_request_t *_Atomic *last = walk_from(&members, visit);
    *last = atomic_exchange(&newcomers, &end);
    walk_from(last, visit);
}
