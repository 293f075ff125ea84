/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Some MPI functions mishandle an error from below. MPI_Sendrecv and MPI_Sendrecv_replace leave
 * their receive posted, and MPI_Dist_graph_create heeds only its waits.
 */
#ifndef MCA_COLL_DGRAM_CALLER_H
#define MCA_COLL_DGRAM_CALLER_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

typedef struct coll_dgram_posted {
    ompi_request_t **handle; /* NULL: none */
    const void *poster;      /* a return address */
} coll_dgram_posted_t;

/* The receive that this thread has posted, if it has not sent or waited since. */
extern __attribute__((visibility("hidden"))) _Thread_local coll_dgram_posted_t coll_dgram_posted;

void coll_dgram_callers_open(void);

/* Each returns what the failed call should: a blocking send that followed `posted`, and a wait. */
int coll_dgram_send_failed(const coll_dgram_error_t *error, coll_dgram_posted_t posted);
int coll_dgram_wait_failed(const coll_dgram_error_t *error, ompi_request_t **request);

/* Whether MPI_Dist_graph_create may be receiving, with this tag, what it needs to reorder. */
bool coll_dgram_is_layout_tag(int tag);

/* After a failed MPI_Reduce_scatter_block, which MPI_Dist_graph_create uses to count edges. */
void coll_dgram_edge_count_failed(const coll_dgram_error_t *error, void *degrees);

/* After every blocking receive, since MPI_Dist_graph_create repeats its own until they are full. */
void coll_dgram_receive_ended(const ompi_communicator_t *comm, int tag, void *buffer, size_t count,
                              ompi_status_public_t *status);

/* Returns, once, an error that was put off until this thread's next MPI_Waitall; or NULL. */
const coll_dgram_error_t *coll_dgram_take_deferred_error(void);

#endif
