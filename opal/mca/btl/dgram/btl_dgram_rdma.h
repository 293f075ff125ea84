/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The second module: put, get and atomics, for osc/rdma. It cannot send and has endpoints of its
 * own, so ob1 leaves it alone. That matters: ob1's RDMA protocols overrun a short receive buffer.
 */
#ifndef MCA_BTL_DGRAM_RDMA_H
#define MCA_BTL_DGRAM_RDMA_H

#include "opal/mca/btl/dgram/btl_dgram.h"

extern mca_btl_base_module_t mca_btl_dgram_rdma_module;

/* Close must follow the transport's. */
void mca_btl_dgram_rdma_open(void);
void mca_btl_dgram_rdma_close(void);

#endif
