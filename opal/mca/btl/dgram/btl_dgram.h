/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of btl/dgram share. */
#ifndef MCA_BTL_DGRAM_H
#define MCA_BTL_DGRAM_H

#include "opal/mca/btl/dgram/btl_dgram_compat.h"

#include "opal/dgram/transport/transport.h"
#include "opal/util/show_help.h"

#define MCA_BTL_DGRAM_HELP "help-mpi-btl-dgram.txt"

__attribute__((visibility("default"))) extern mca_btl_base_component_t mca_btl_dgram_component;

/* The module that ob1 sends through. Rails are beneath it. */
extern mca_btl_base_module_t mca_btl_dgram_module;

/* NULL unless the component is initialised, and again once the job has fallen back to tcp. */
extern dgram_transport_t *mca_btl_dgram_transport;

int mca_btl_dgram_progress(void);

/* Releases the transport and all that rests on it, with no word to any peer. */
void mca_btl_dgram_shut_down(void);

/* Ends the whole job, once the reason has been shown. */
_Noreturn void mca_btl_dgram_stop_job(void);

/* NULL if the framework has no such component open. */
static inline const mca_base_component_t *
mca_btl_dgram_find_component(mca_base_framework_t *framework, const char *name)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &framework->framework_components, mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, name) == 0) {
            return item->cli_component;
        }
    }
    return NULL;
}

static inline uint64_t mca_btl_dgram_pack_name(opal_process_name_t name)
{
    return (uint64_t)name.jobid << 32 | name.vpid;
}

static inline opal_process_name_t mca_btl_dgram_unpack_name(uint64_t name)
{
    return (opal_process_name_t){.jobid = (opal_jobid_t)(name >> 32), .vpid = (opal_vpid_t)name};
}

static inline opal_process_name_t mca_btl_dgram_name_of_rank(opal_vpid_t rank)
{
    return (opal_process_name_t){.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = rank};
}

static inline bool mca_btl_dgram_job_on_one_host(void)
{
    return (opal_vpid_t)opal_process_info.num_local_peers + 1 >= mca_btl_dgram_job_size();
}

#endif
