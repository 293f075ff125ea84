/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Notices that a communicator is broken. They travel as BTL active messages, on whichever BTL
 * reaches the member, so they need no communicator and no posted receive.
 */
#ifndef MCA_COLL_DGRAM_NOTICE_H
#define MCA_COLL_DGRAM_NOTICE_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"

typedef struct coll_dgram_notice {
    /* The sender never reuses the id of a broken communicator, so these two identify it. */
    opal_process_name_t sender;
    coll_dgram_cid_t cid;
    int tag;
    char text[MPI_MAX_ERROR_STRING];
} coll_dgram_notice_t;

typedef void coll_dgram_notice_handler_t(const coll_dgram_notice_t *notice);

/* `handler` runs inside a BTL's receive callback. */
int coll_dgram_notices_open(coll_dgram_notice_handler_t *handler);

/* Notices that still arrive are dropped. */
void coll_dgram_notices_close(void);

/* False if the BTL has no room just now. */
bool coll_dgram_notice_send(const coll_dgram_notice_t *notice, ompi_proc_t *to);

#endif
