/* SPDX-License-Identifier: BSD-3-Clause */

/* Getting on with osc/rdma: when it is offered the one-sided module. */
#ifndef MCA_BTL_DGRAM_OSC_H
#define MCA_BTL_DGRAM_OSC_H

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"

/*
 * Whether the module is to reach this process. Each rank picks a window's BTL alone, so the answer
 * is the same from both ends. Call it from add_procs.
 */
bool mca_btl_dgram_osc_offer_for(const opal_proc_t *proc);

#endif
