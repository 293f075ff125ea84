/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_osc.h"

#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_mend.h"
#include "opal/mca/btl/dgram/btl_dgram_roll.h"

/* Where a parameter's value is kept, or NULL if its component is not loaded. */
static void *storage_of(const char *name, mca_base_var_source_t *source)
{
    int index = 0;
    void *storage = NULL;
    if (mca_base_var_find_by_name(name, &index) == OPAL_SUCCESS) {
        (void)mca_base_var_get_value(index, &storage, source, NULL);
    }
    return storage;
}

/*
 * osc/rdma spends a round trip on each of up to 32 elements, where a get and a put do them all.
 * mca_base_var_set_value() refuses this parameter, although each new window reads it.
 */
static void limit_atomic_runs(void)
{
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_MAX;
    unsigned long *elements = storage_of("osc_rdma_network_max_amo", &source);
    if (elements != NULL && source == MCA_BASE_VAR_SOURCE_DEFAULT) {
        *elements = 1;
    }
}

static void steer_once(void)
{
    static bool steered;
    if (!steered) {
        steered = true;
        limit_atomic_runs();
        if (MCA_BTL_DGRAM_OSC_NEEDS_MENDING) {
            mca_btl_dgram_mend_windows();
        }
    }
}

static bool ob1_takes_any_rdma_module(void)
{
    const bool *value = storage_of("pml_ob1_use_all_rdma", NULL);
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
    /* Windows within one host are shared memory's, and are left as they are. */
    if (!mca_btl_dgram_job_on_one_host() || !OPAL_PROC_ON_LOCAL_NODE(proc->proc_flags) ||
        !is_selected("vader")) {
        steer_once();
    }
    return true;
}
