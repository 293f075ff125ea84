/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_drain.h"

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"
#include "ompi/mca/coll/dgram/coll_dgram_route.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"
#include "opal/dgram/util/clock.h"

#include <stdlib.h>

/* How long a failing call stays for its senders. One of them may be computing. */
#define PATIENCE (250 * DGRAM_MS)

static bool registered;
static atomic_bool due;

static int free_drained(ompi_request_t *request)
{
    free(request->req_complete_cb_data);
    ompi_request_free(&request);
    return 1; /* the request is gone */
}

/*
 * Receives in full, because shared memory overruns a buffer that is too short. A transfer that has
 * not ended by the deadline goes on in later calls.
 */
static void drain_tag(const coll_dgram_comm_t *state, int tag, dgram_time_t deadline)
{
    int found;
    ompi_message_t *message;
    ompi_status_public_t status;
    while (mca_pml.pml_improbe(MPI_ANY_SOURCE, tag, state->comm, &found, &message, &status) ==
               OMPI_SUCCESS &&
           found) {
        void *sink = coll_dgram_must_allocate(status._ucount + 1);
        ompi_request_t *request;
        mca_pml.pml_imrecv(sink, status._ucount, MPI_BYTE, &message, &request);
        bool sender_waits =
            coll_dgram_route(ompi_comm_peer_lookup(state->comm, status.MPI_SOURCE)) == NULL;
        while (sender_waits && !REQUEST_COMPLETE(request) &&
               dgram_read_clock(CLOCK_MONOTONIC) < deadline) {
            opal_progress();
        }
        ompi_request_set_callback(request, free_drained, sink);
    }
}

/* A broken communicator is never destroyed, and its news only grows at the head. */
static void drain(const coll_dgram_comm_t *state, dgram_time_t deadline)
{
    coll_dgram_lock();
    const coll_dgram_news_t *news = state->news;
    coll_dgram_unlock();
    for (; news != NULL; news = news->next) {
        if (news->tag != COLL_DGRAM_NO_TAG) {
            drain_tag(state, news->tag, deadline);
        }
    }
}

static const coll_dgram_comm_t *next_broken(uint32_t *index)
{
    const coll_dgram_comm_t *state;
    coll_dgram_lock();
    do {
        state = coll_dgram_comm_next(index);
    } while (state != NULL && state->broken == NULL);
    coll_dgram_unlock();
    return state;
}

static int progress(void)
{
    if (!due || !atomic_exchange(&due, false)) {
        return 0;
    }
    const coll_dgram_comm_t *state;
    for (uint32_t index = 0; (state = next_broken(&index)) != NULL;) {
        drain(state, 0);
    }
    return 0;
}

void coll_dgram_drain_soon(void)
{
    registered = registered || opal_progress_register(progress) == OPAL_SUCCESS;
    due = true;
}

int coll_dgram_drain_and_return(const ompi_communicator_t *comm, int code)
{
    opal_progress();
    coll_dgram_lock();
    const coll_dgram_comm_t *state = coll_dgram_comm_search(comm);
    bool broken = state != NULL && state->broken != NULL;
    coll_dgram_unlock();
    if (broken) {
        drain(state, dgram_read_clock(CLOCK_MONOTONIC) + PATIENCE);
    }
    return code;
}

void coll_dgram_drain_stop(void)
{
    if (registered) {
        opal_progress_unregister(progress);
        registered = false;
    }
}
