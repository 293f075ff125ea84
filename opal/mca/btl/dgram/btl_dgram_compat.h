/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between the Open MPI series. */
#ifndef MCA_BTL_DGRAM_COMPAT_H
#define MCA_BTL_DGRAM_COMPAT_H

#include "opal_config.h"

#include "opal/mca/btl/base/base.h"
#include "opal/mca/btl/btl.h"
#include "opal/util/proc.h"

#if OPAL_MAJOR_VERSION >= 5

#include "opal/mca/pmix/pmix-internal.h"

#define MCA_BTL_DGRAM_MODEX_SCOPE PMIX_GLOBAL
typedef size_t mca_btl_dgram_modex_length_t;

static inline void mca_btl_dgram_dispatch(mca_btl_base_module_t *module,
                                          struct mca_btl_base_endpoint_t *endpoint,
                                          mca_btl_base_tag_t tag, mca_btl_base_segment_t *segment)
{
    const mca_btl_active_message_callback_t *target = &mca_btl_base_active_message_trigger[tag];
    mca_btl_base_receive_descriptor_t descriptor = {.endpoint = endpoint,
                                                    .des_segments = segment,
                                                    .des_segment_count = 1,
                                                    .tag = tag,
                                                    .cbdata = target->cbdata};
    target->cbfunc(module, &descriptor);
}

static inline void mca_btl_dgram_abort_job(const char *reason)
{
    (void)PMIx_Abort(1, reason, NULL, 0);
}

/* The caller frees it. */
static inline char *mca_btl_dgram_host_of(const opal_proc_t *proc)
{
    return opal_get_proc_hostname(proc);
}

#else

#include "opal/mca/pmix/pmix.h"

#define MCA_BTL_DGRAM_MODEX_SCOPE OPAL_PMIX_GLOBAL
typedef int32_t mca_btl_dgram_modex_length_t;

static inline void mca_btl_dgram_dispatch(mca_btl_base_module_t *module,
                                          struct mca_btl_base_endpoint_t *endpoint,
                                          mca_btl_base_tag_t tag, mca_btl_base_segment_t *segment)
{
    (void)endpoint;
    const mca_btl_active_message_callback_t *target = &mca_btl_base_active_message_trigger[tag];
    mca_btl_base_descriptor_t descriptor = {.des_segments = segment, .des_segment_count = 1};
    target->cbfunc(module, tag, &descriptor, target->cbdata);
}

static inline void mca_btl_dgram_abort_job(const char *reason)
{
    (void)opal_pmix.abort(1, reason, NULL);
}

/* The caller frees it. */
static inline char *mca_btl_dgram_host_of(const opal_proc_t *proc)
{
    return strdup(opal_get_proc_hostname(proc));
}

#endif

#endif
