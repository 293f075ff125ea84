/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_drain.h"

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/message/message.h"

#include <stdlib.h>

static bool registered;
static atomic_bool due;

static int free_drained(ompi_request_t *request)
{
    free(request->req_complete_cb_data);
    ompi_request_free(&request);
    return 1; /* the request is gone */
}

/* Receives in full, because shared memory overruns a buffer that is too short. */
static void drain(ompi_communicator_t *comm, int tag)
{
    int found;
    ompi_message_t *message;
    ompi_status_public_t status;
    while (mca_pml.pml_improbe(MPI_ANY_SOURCE, tag, comm, &found, &message, &status) ==
               OMPI_SUCCESS &&
           found) {
        void *sink = coll_dgram_must_allocate(status._ucount + 1);
        ompi_request_t *request;
        mca_pml.pml_imrecv(sink, status._ucount, MPI_BYTE, &message, &request);
        ompi_request_set_callback(request, free_drained, sink);
    }
}

/* Returns the next broken communicator with a reference held, and its news; or NULL. */
static ompi_communicator_t *next_broken(uint32_t *index, const coll_dgram_news_t **news)
{
    ompi_communicator_t *comm = NULL;
    coll_dgram_lock();
    for (const coll_dgram_comm_t *state;
         comm == NULL && (state = coll_dgram_comm_next(index)) != NULL;) {
        if (state->broken != NULL) {
            comm = state->comm;
            *news = state->news;
            OBJ_RETAIN(comm);
        }
    }
    coll_dgram_unlock();
    return comm;
}

static int progress(void)
{
    if (!due || !atomic_exchange(&due, false)) {
        return 0;
    }
    ompi_communicator_t *comm;
    const coll_dgram_news_t *news;
    for (uint32_t index = 0; (comm = next_broken(&index, &news)) != NULL;) {
        for (; news != NULL; news = news->next) {
            if (news->tag != COLL_DGRAM_NO_TAG) {
                drain(comm, news->tag);
            }
        }
        OBJ_RELEASE(comm);
    }
    return 0;
}

void coll_dgram_drain_soon(void)
{
    registered = registered || opal_progress_register(progress) == OPAL_SUCCESS;
    due = true;
}

int coll_dgram_drain_and_return(int code)
{
    opal_progress();
    return code;
}

void coll_dgram_drain_stop(void)
{
    if (registered) {
        opal_progress_unregister(progress);
        registered = false;
    }
}
