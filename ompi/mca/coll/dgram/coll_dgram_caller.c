/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_caller.h"

#include "ompi/mca/coll/dgram/coll_dgram_join.h"
#include "ompi/mca/coll/dgram/coll_dgram_stack.h"

#include <string.h>

/* Those on which MPI_Dist_graph_create receives its edges. */
#define EDGE_IN_TAG (-50)
#define EDGE_OUT_TAG (-51)

/* Those on which topo/treematch collects the layout of the hosts. */
#define FIRST_LAYOUT_TAG (-114)
#define LAST_LAYOUT_TAG (-111)

#define SENDRECV_FORMS 2

static coll_dgram_function_t sendrecvs[SENDRECV_FORMS];
static coll_dgram_function_t edge_distributor;

_Thread_local coll_dgram_posted_t coll_dgram_posted;

/* An error that this thread was not given, and is to get from a later step of the same call. */
static _Thread_local const coll_dgram_error_t *deferred_error;

void coll_dgram_callers_open(void)
{
    sendrecvs[0] = coll_dgram_function_find("PMPI_Sendrecv");
    sendrecvs[1] = coll_dgram_function_find("PMPI_Sendrecv_replace");
    edge_distributor = coll_dgram_function_find("mca_topo_base_dist_graph_distribute");
    coll_dgram_join_open();
}

int coll_dgram_send_failed(const coll_dgram_error_t *error, coll_dgram_posted_t posted)
{
    if (posted.handle != NULL && coll_dgram_lies_in(posted.poster, sendrecvs, SENDRECV_FORMS)) {
        ompi_request_cancel(*posted.handle);
        ompi_request_wait_completion(*posted.handle);
        if (!COLL_DGRAM_SENDRECV_WAITS) {
            ompi_request_free(posted.handle);
        }
        return error->code;
    }
    if (coll_dgram_called_from(sendrecvs, SENDRECV_FORMS)) {
        return coll_dgram_error_alias(error, COLL_DGRAM_SENDRECV_SAFE_ERROR(error->code));
    }
    return coll_dgram_join_defer(error) ? OMPI_SUCCESS : error->code;
}

int coll_dgram_wait_failed(const coll_dgram_error_t *error, ompi_request_t **request)
{
    return coll_dgram_join_defer(error) ? ompi_request_free(request) : error->code;
}

bool coll_dgram_is_layout_tag(int tag)
{
    return tag >= FIRST_LAYOUT_TAG && tag <= LAST_LAYOUT_TAG;
}

void coll_dgram_edge_count_failed(const coll_dgram_error_t *error, void *degrees)
{
    if (coll_dgram_called_from(&edge_distributor, 1)) {
        memset(degrees, 0, 2 * sizeof(int));
        deferred_error = error;
    }
}

void coll_dgram_receive_ended(const ompi_communicator_t *comm, int tag, void *buffer, size_t count,
                              ompi_status_public_t *status)
{
    if (tag != EDGE_IN_TAG && tag != EDGE_OUT_TAG) {
        return;
    }
    const coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state != NULL && state->broken != NULL) {
        status->_ucount = count * sizeof(int);
        memset(buffer, 0, status->_ucount);
        deferred_error = state->broken;
    }
}

const coll_dgram_error_t *coll_dgram_take_deferred_error(void)
{
    const coll_dgram_error_t *error = deferred_error;
    deferred_error = NULL;
    return error;
}
