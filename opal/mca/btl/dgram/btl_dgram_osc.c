/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_osc.h"

#include "ompi/mca/osc/dgram/osc_dgram.h"
#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_roll.h"

static bool ob1_takes_any_rdma_module(void)
{
    int index = 0;
    const bool *value = NULL;
    if (mca_base_var_find_by_name("pml_ob1_use_all_rdma", &index) == OPAL_SUCCESS) {
        (void)mca_base_var_get_value(index, &value, NULL, NULL);
    }
    return value != NULL && *value;
}

static bool is_selected(const char *btl)
{
    mca_btl_base_selected_module_t *item = NULL;
    OPAL_LIST_FOREACH (item, &mca_btl_base_modules_initialized, mca_btl_base_selected_module_t) {
        if (strcmp(item->btl_component->btl_version.mca_component_name, btl) == 0) {
            return true;
        }
    }
    return false;
}

/* Where osc/rdma can emulate, it is faster on shared memory than through our module. */
static bool better_emulated(const opal_proc_t *proc)
{
    return MCA_BTL_DGRAM_OSC_EMULATES &&
           (mca_btl_dgram_job_on_one_host() ||
            (proc->proc_name.jobid != OPAL_PROC_MY_NAME.jobid &&
             (mca_btl_dgram_roll_flags(proc->proc_name) & MCA_BTL_DGRAM_ONE_HOST)));
}

bool mca_btl_dgram_osc_offer_for(const opal_proc_t *proc)
{
    /* If only our module reached this process, ob1 would take it for reachable and crash. */
    if (!mca_btl_dgram_job_uses_dgram() || ob1_takes_any_rdma_module() || !is_selected("self") ||
        better_emulated(proc)) {
        return false;
    }
    if (proc == opal_proc_local_get()) {
        osc_dgram_interpose();
    }
    return true;
}
