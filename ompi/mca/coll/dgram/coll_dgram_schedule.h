/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Open MPI's communicator constructors, and MPI_Isendrecv, run as schedules of sub-requests.
 *
 * A schedule drops the errors of its sub-requests, and an agreement on a context id that is left
 * half way blocks all later ones. So a failed agreement is led to its normal end, with this rank's
 * own contributions as the results, and the error is put on the schedule as it completes.
 *
 * All but the first three functions need the lock held.
 */
#ifndef MCA_COLL_DGRAM_SCHEDULE_H
#define MCA_COLL_DGRAM_SCHEDULE_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* Whether the private layouts are the ones expected, as the rest needs. */
bool coll_dgram_schedules_are_known(void);

/* Call before any constructor has run. */
int coll_dgram_schedules_open(void);
void coll_dgram_schedules_close(void);

/* The agreement that is under way for `created`; or NULL. */
coll_dgram_agreement_t *coll_dgram_schedule_agreement_on(const ompi_communicator_t *created);

/* The agreement in whose last round this rank, as a leader, reduces into `buffer`; or NULL. */
coll_dgram_agreement_t *coll_dgram_schedule_agreement_ending_in(const void *buffer);

/*
 * A nonblocking collective, or a receive, has failed to fill `buffer`. If that is part of an
 * agreement, these fill it and return the communicator being made. Otherwise they return NULL.
 */
ompi_communicator_t *coll_dgram_schedule_fill_result(void *buffer);
ompi_communicator_t *coll_dgram_schedule_fill_receive(void *buffer, int tag);

/* If the constructor of this broken communicator is still running, it will return the error. */
void coll_dgram_schedule_fail_constructor(coll_dgram_comm_t *state);

/* If this failed request is half of an MPI_Isendrecv, that will return its error. */
void coll_dgram_schedule_fail_holder(const ompi_request_t *request);

/* Makes a collective's or schedule's request report `error` to the handler of `comm`. */
void coll_dgram_request_blame(ompi_request_t *request, ompi_communicator_t *comm,
                              const coll_dgram_error_t *error);

#endif
