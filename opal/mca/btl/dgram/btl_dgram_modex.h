/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What ranks tell each other through PMIx. The keys are our own: Open MPI's would include its
 * version, and hide a mismatch of ours.
 */
#ifndef MCA_BTL_DGRAM_MODEX_H
#define MCA_BTL_DGRAM_MODEX_H

#include "opal/mca/btl/dgram/btl_dgram.h"

/* NULL if btl/tcp is excluded, or has failed to start. */
const mca_base_component_t *mca_btl_dgram_tcp_component(void);

/* Call it before the first put of each start. */
void mca_btl_dgram_modex_start(void);

/*
 * From the first start that is for an MPI session, keeps PMIx open until the process exits. Call it
 * at each start, if the job runs on dgram: other networks would find old addresses in PMIx's cache.
 */
void mca_btl_dgram_modex_outlast_session(void);

bool mca_btl_dgram_modex_put(const char *key, const void *bytes, size_t length);

/*
 * What the process published during its start, or NULL if it did not. That answer is final, even
 * where data is fetched on demand. The caller frees it.
 */
uint8_t *mca_btl_dgram_modex_get(opal_process_name_t name, const char *key, size_t *length);

/*
 * The same, for a key that the process is known to have put. Only this finds a key that was put
 * after the process's first ones were fetched: under Open MPI 5, a fence does not bring it.
 */
uint8_t *mca_btl_dgram_modex_await(opal_process_name_t name, const char *key, size_t *length);

/*
 * Waits for `ranks` of this job, or for all if it is NULL, and exchanges what they have put.
 * A failure ends the job.
 */
void mca_btl_dgram_modex_share(const opal_vpid_t *ranks, size_t count);

/* Ends the job, for a rank that cannot know what the others will decide. */
_Noreturn void mca_btl_dgram_modex_fail(const char *step);

#endif
