/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether the job runs on dgram, or leaves its traffic to btl/tcp. */
#ifndef MCA_BTL_DGRAM_FALLBACK_H
#define MCA_BTL_DGRAM_FALLBACK_H

#include <stdbool.h>

/* The same on every rank of the job. The first call settles it, together with the other ranks:
 * make it in add_procs, before anything touches the transport. */
bool mca_btl_dgram_job_uses_dgram(void);

#endif
