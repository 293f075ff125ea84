/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between the Open MPI series. */
#ifndef MCA_BTL_DGRAM_COMPAT_H
#define MCA_BTL_DGRAM_COMPAT_H

#include "opal_config.h"

#include "opal/mca/btl/base/base.h"
#include "opal/mca/btl/btl.h"
#include "opal/util/proc.h"

#if OPAL_MAJOR_VERSION >= 5

#include "ompi/runtime/mpiruntime.h"
#include "opal/mca/pmix/pmix-internal.h"

#define MCA_BTL_DGRAM_MODEX_SCOPE PMIX_GLOBAL
typedef size_t mca_btl_dgram_modex_length_t;

#define MCA_BTL_DGRAM_REMOTE_COMPLETION MCA_BTL_FLAGS_RDMA_REMOTE_COMPLETION
#define MCA_BTL_DGRAM_OSC_EMULATES true /* one-sided operations, over sends */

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

static inline opal_vpid_t mca_btl_dgram_job_size(void)
{
    return opal_process_info.num_procs;
}

/* Looks no further than this host's PMIx server. NULL if it is absent. The caller frees it. */
static inline uint8_t *mca_btl_dgram_modex_peek(opal_process_name_t name, const char *key,
                                                size_t *length)
{
    uint8_t *bytes = NULL;
    int status = PMIX_SUCCESS;
    OPAL_MODEX_RECV_STRING_IMMEDIATE(status, key, &name, &bytes, length);
    return status == PMIX_SUCCESS ? bytes : NULL;
}

static inline bool mca_btl_dgram_modex_commit(void)
{
    return PMIx_Commit() == PMIX_SUCCESS;
}

static inline bool mca_btl_dgram_modex_fence(const opal_vpid_t *ranks, size_t count)
{
    pmix_proc_t *procs = ranks != NULL ? calloc(count, sizeof *procs) : NULL;
    if (ranks != NULL && procs == NULL) {
        return false;
    }
    for (size_t i = 0; procs != NULL && i < count; i++) {
        procs[i] = opal_process_info.myprocid;
        procs[i].rank = ranks[i];
    }
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    bool done = PMIx_Fence(procs, procs != NULL ? count : 0, &collect, 1) == PMIX_SUCCESS;
    free(procs);
    return done;
}

/* While Open MPI starts: whether that is for a session, and not for MPI_Init. */
static inline bool mca_btl_dgram_starts_for_session(void)
{
    return ompi_mpi_state != OMPI_MPI_STATE_INIT_STARTED;
}

/* PMIx counts its users, and hangs up after the last. */
static inline bool mca_btl_dgram_modex_retain(void)
{
    return PMIx_Init(NULL, NULL, 0) == PMIX_SUCCESS;
}

/* False if PMIx was closed already. */
static inline bool mca_btl_dgram_modex_release(void)
{
    return PMIx_Initialized() && PMIx_Finalize(NULL, 0) == PMIX_SUCCESS;
}

#else

#include "opal/mca/pmix/pmix.h"

#define MCA_BTL_DGRAM_MODEX_SCOPE OPAL_PMIX_GLOBAL
typedef int32_t mca_btl_dgram_modex_length_t;

#define MCA_BTL_DGRAM_REMOTE_COMPLETION 0
#define MCA_BTL_DGRAM_OSC_EMULATES false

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

static inline opal_vpid_t mca_btl_dgram_job_size(void)
{
    opal_process_name_t job = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = OPAL_VPID_WILDCARD};
    uint32_t size = 1;
    opal_value_t *value = NULL;
    if (opal_pmix.get(&job, OPAL_PMIX_JOB_SIZE, NULL, &value) == OPAL_SUCCESS && value != NULL) {
        size = value->data.uint32;
        OBJ_RELEASE(value);
    }
    return size;
}

/* Looks no further than this host's PMIx server. NULL if it is absent. The caller frees it. */
static inline uint8_t *mca_btl_dgram_modex_peek(opal_process_name_t name, const char *key,
                                                size_t *length)
{
    opal_list_t options;
    opal_value_t immediate;
    OBJ_CONSTRUCT(&options, opal_list_t);
    OBJ_CONSTRUCT(&immediate, opal_value_t);
    immediate.key = OPAL_PMIX_IMMEDIATE;
    immediate.type = OPAL_BOOL;
    immediate.data.flag = true;
    opal_list_append(&options, &immediate.super);
    opal_value_t *value = NULL;
    uint8_t *bytes = NULL;
    if (opal_pmix.get(&name, key, &options, &value) == OPAL_SUCCESS && value != NULL) {
        bytes = value->data.bo.bytes;
        *length = (size_t)value->data.bo.size;
        value->data.bo.bytes = NULL;
        OBJ_RELEASE(value);
    }
    return bytes;
}

static inline bool mca_btl_dgram_modex_commit(void)
{
    return opal_pmix.commit() == OPAL_SUCCESS;
}

static inline bool mca_btl_dgram_modex_fence(const opal_vpid_t *ranks, size_t count)
{
    opal_namelist_t *names = ranks != NULL ? calloc(count, sizeof *names) : NULL;
    if (ranks != NULL && names == NULL) {
        return false;
    }
    opal_list_t procs;
    OBJ_CONSTRUCT(&procs, opal_list_t);
    for (size_t i = 0; names != NULL && i < count; i++) {
        OBJ_CONSTRUCT(&names[i], opal_namelist_t);
        names[i].name = (opal_process_name_t){.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = ranks[i]};
        opal_list_append(&procs, &names[i].super);
    }
    bool done = opal_pmix.fence(names != NULL ? &procs : NULL, true) == OPAL_SUCCESS;
    free(names);
    return done;
}

static inline bool mca_btl_dgram_starts_for_session(void)
{
    return false;
}

static inline bool mca_btl_dgram_modex_retain(void)
{
    return opal_pmix.init(NULL) == OPAL_SUCCESS;
}

static inline bool mca_btl_dgram_modex_release(void)
{
    return opal_pmix.initialized() && opal_pmix.finalize() == OPAL_SUCCESS;
}

#endif

#endif
