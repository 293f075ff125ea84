/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether the job runs on dgram, or leaves its traffic to btl/tcp. */
#ifndef MCA_BTL_DGRAM_FALLBACK_H
#define MCA_BTL_DGRAM_FALLBACK_H

#include "opal/mca/btl/dgram/btl_dgram.h"

/* Call from the component's init. `trouble` is why dgram cannot run here, or NULL. Returns whether
 * this rank has a part in the verdict, and must offer its module. */
bool mca_btl_dgram_fallback_prepare(const char *trouble);

/* The same on every rank of the job. The first call settles it, together with the other ranks:
 * make it in add_procs, before anything touches the transport. False under any PML but ob1. */
bool mca_btl_dgram_job_uses_dgram(void);

/* Whether dgram is for a process that published its addresses. Both ends answer alike. */
bool mca_btl_dgram_fallback_allows(const opal_proc_t *proc);

/* Whether MPI_Init's check has shown that the process's host can be reached. */
bool mca_btl_dgram_fallback_vouches_for(const opal_proc_t *proc);

#endif
