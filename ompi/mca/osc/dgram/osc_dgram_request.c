/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_request.h"

#include "ompi/mca/osc/dgram/osc_dgram_queue.h"
#include "ompi/request/request.h"

typedef struct request {
    ompi_request_t super;
    osc_dgram_place_t place;
} request_t;

static OBJ_CLASS_INSTANCE(request_t, ompi_request_t, NULL, NULL);

/* MPI lets such a request be neither cancelled nor freed while it is active. */
static int cancel_request(ompi_request_t *request, int complete)
{
    (void)request, (void)complete;
    return MPI_ERR_REQUEST;
}

static int free_request(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    if (!REQUEST_COMPLETE(request)) {
        return MPI_ERR_REQUEST;
    }
    OMPI_REQUEST_FINI(request);
    OBJ_RELEASE(request);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static void complete_request(osc_dgram_place_t *place)
{
    (void)ompi_request_complete(&DGRAM_CONTAINER(place, request_t, place)->super, true);
}

static int make_waiting(ompi_win_t *win, osc_dgram_target_t *target, ompi_request_t **made)
{
    request_t *request = OBJ_NEW(request_t);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    ompi_request_t *super = &request->super;
    OMPI_REQUEST_INIT(super, false);
    super->req_type = OMPI_REQUEST_WIN;
    super->req_state = OMPI_REQUEST_ACTIVE;
    super->req_status = ompi_status_empty;
    super->req_mpi_object.win = win;
    super->req_free = free_request;
    super->req_cancel = cancel_request;
    request->place.reached = complete_request;
    *made = super;
    osc_dgram_queue_send_to(target);
    osc_dgram_queue_join(&target->line, &request->place);
    return OMPI_SUCCESS;
}

int osc_dgram_request_make(ompi_win_t *win, int rank, ompi_request_t **made)
{
    osc_dgram_target_t *target = &osc_dgram_enter(win)->targets[rank];
    *made = &ompi_request_empty;
    int status = osc_dgram_queue_borrows(target) ? make_waiting(win, target, made) : OMPI_SUCCESS;
    osc_dgram_leave();
    return status;
}
