/* SPDX-License-Identifier: BSD-3-Clause */

/* Nonblocking and persistent collectives end with their communicator's error, if it has one. */
#ifndef MCA_COLL_DGRAM_NONBLOCKING_H
#define MCA_COLL_DGRAM_NONBLOCKING_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* In place of starting one on a broken communicator. `result` is as in the table of collectives. */
int coll_dgram_refuse_start(const coll_dgram_comm_t *state, ompi_request_t **request, void *result);

/* For a request that has just been started. */
void coll_dgram_follow_started(const coll_dgram_comm_t *state, ompi_request_t *request,
                               void *result);

void coll_dgram_follow_persistent(const coll_dgram_comm_t *state, ompi_request_t *request);

#endif
