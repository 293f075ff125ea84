/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The second module: put, get and atomics, for osc/rdma. It cannot send and has endpoints of its
 * own, so ob1 leaves it alone. That matters: ob1's RDMA protocols overrun a short receive buffer.
 */
#ifndef MCA_BTL_DGRAM_RDMA_H
#define MCA_BTL_DGRAM_RDMA_H

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"

#include "opal/dgram/rma/rma.h"

extern mca_btl_base_module_t mca_btl_dgram_rdma_module;

/* Close must follow the transport's. */
void mca_btl_dgram_rdma_open(void);
void mca_btl_dgram_rdma_close(void);

/* The rest is for osc/dgram, which starts operations of its own. */

/* How often the calling thread has registered memory with the module. */
unsigned mca_btl_dgram_rdma_registrations(void);

/* What an endpoint of this module stands for. This process has one too, whose peer is NULL. */
mca_btl_dgram_endpoint_t *mca_btl_dgram_rdma_reveal(mca_btl_dgram_endpoint_t *disguised);

/* False if too many are under way. If the peer is lost, it ends the job. */
bool mca_btl_dgram_rdma_start(const mca_btl_dgram_endpoint_t *endpoint,
                              dgram_operation_t *operation);

/* Ends the job if a completed operation was refused. */
void mca_btl_dgram_rdma_check(const mca_btl_dgram_endpoint_t *endpoint,
                              const dgram_operation_t *operation);

#endif
