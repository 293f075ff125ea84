/* SPDX-License-Identifier: BSD-3-Clause */

/* The check, during MPI_Init, that UDP passes between every pair of the job's hosts. */
#ifndef MCA_BTL_DGRAM_HOST_CHECK_H
#define MCA_BTL_DGRAM_HOST_CHECK_H

#include "opal/mca/btl/dgram/btl_dgram_roll.h"

/* The last of these that any host finds holds for the job. */
typedef enum mca_btl_dgram_finding {
    MCA_BTL_DGRAM_PASSED = 1,
    MCA_BTL_DGRAM_BLOCKED,
    MCA_BTL_DGRAM_OUTRANKED, /* another network's BTL would take the traffic, so nothing is sent */
} mca_btl_dgram_finding_t;

/* Whether the job has one rank, or shared memory carries all of it. */
bool mca_btl_dgram_host_check_needs_no_network(void);

/* A host's leader probes its share of the other hosts, and puts what it found in the modex. */
void mca_btl_dgram_host_check_run(const mca_btl_dgram_roll_t *roll);

/* Once those findings are shared, sums them up. `why` describes a blocked pair. */
mca_btl_dgram_finding_t mca_btl_dgram_host_check_read(const mca_btl_dgram_roll_t *roll,
                                                      dgram_text_t *why);

#endif
