/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Open MPI crashes if the two ends of a pair choose different BTLs, so a rank decides only from
 * what is in the modex, which is the same for all:
 *
 * 1. The roll call shows whether every rank has a working dgram. One that lacks it would join no
 *    fence of ours, so its absence alone must settle the matter.
 * 2. If all have, each pair of hosts is probed, and the findings are shared in a fence.
 *
 * This runs in the first add_procs, since no earlier call comes after MPI_Init's exchange.
 */
#include "opal/mca/btl/dgram/btl_dgram_fallback.h"

#include "opal/mca/btl/dgram/btl_dgram_host_check.h"
#include "opal/mca/btl/dgram/btl_dgram_modex.h"

#include "ompi/mca/pml/base/base.h"

typedef enum verdict {
    UNSETTLED,
    UNCHECKED, /* there is no tcp to fall back to, or no second host */
    CHECKED,
    WITHDRAWN,
} verdict_t;

/* These change only inside MPI_Init. */
static verdict_t verdict;
static bool has_tcp;
static dgram_text_t own_trouble;

static void show_own_trouble(void)
{
    opal_show_help(MCA_BTL_DGRAM_HELP, "unavailable", true, opal_process_info.nodename,
                   own_trouble.chars);
}

bool mca_btl_dgram_fallback_prepare(const char *trouble)
{
    verdict = UNSETTLED;
    has_tcp = mca_btl_dgram_tcp_component() != NULL;
    own_trouble = (dgram_text_t){0};
    dgram_text_add(&own_trouble, "%s", trouble != NULL ? trouble : "");
    if (!mca_btl_dgram_roll_answer(trouble)) {
        mca_btl_dgram_modex_fail("nothing can be published");
    }
    if (trouble != NULL && !has_tcp) {
        show_own_trouble();
    }
    return trouble == NULL || has_tcp;
}

/* An asynchronous modex leaves a fence of the whole job open. Naming the ranks makes ours differ.
 */
static void share_among_members(const mca_btl_dgram_roll_t *roll)
{
    bool whole_job = roll->member_count == mca_btl_dgram_job_size() && !opal_pmix_base_async_modex;
    mca_btl_dgram_modex_share(whole_job ? NULL : roll->members, roll->member_count);
}

static verdict_t withdraw(const mca_btl_dgram_roll_t *roll, const char *warning)
{
    if (warning != NULL && roll->speaker == OPAL_PROC_MY_NAME.vpid) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "fell back", true, warning);
    }
    return WITHDRAWN;
}

static verdict_t check_hosts(const mca_btl_dgram_roll_t *roll)
{
    dgram_text_t why = {0};
    mca_btl_dgram_host_check_run(roll);
    share_among_members(roll);
    switch (mca_btl_dgram_host_check_read(roll, &why)) {
    case MCA_BTL_DGRAM_PASSED:
        dgram_log(DGRAM_LOG_CHOICES, "UDP passes between all %zu hosts", roll->leader_count);
        return CHECKED;
    case MCA_BTL_DGRAM_OUTRANKED:
        dgram_log(DGRAM_LOG_CHOICES, "not used: another BTL outranks it between hosts");
        return withdraw(roll, NULL);
    default:
        return withdraw(roll, why.chars);
    }
}

static verdict_t judge(mca_btl_dgram_roll_t *roll)
{
    if (!roll->all_have_tcp) {
        if (mca_btl_dgram_transport == NULL) {
            show_own_trouble();
            return WITHDRAWN;
        }
        return UNCHECKED;
    }
    if (roll->unable_count > 0 && mca_btl_dgram_host_check_needs_no_network()) {
        dgram_log(DGRAM_LOG_CHOICES, "not used, nor needed: %s", roll->first_unable.chars);
        return withdraw(roll, NULL);
    }
    if (roll->unable_count > 1) {
        dgram_text_add(&roll->first_unable, "\nIn all, %zu ranks cannot use it.",
                       roll->unable_count);
    }
    if (roll->unable_count > 0) {
        return withdraw(roll, roll->first_unable.chars);
    }
    return roll->leader_count > 1 ? check_hosts(roll) : UNCHECKED;
}

static void settle(void)
{
    verdict = UNCHECKED;
    if (has_tcp) {
        mca_btl_dgram_roll_t roll;
        mca_btl_dgram_roll_call(&roll);
        verdict = judge(&roll);
        mca_btl_dgram_roll_free(&roll);
    }
    if (verdict == WITHDRAWN) {
        mca_btl_dgram_shut_down();
    } else {
        mca_btl_dgram_modex_outlast_session();
    }
}

/*
 * Only the PML that won is still open. Its name is not always the selected one's, since a wrapper
 * such as pml/monitoring puts its own there.
 */
static bool pml_is_ob1(void)
{
    return mca_btl_dgram_find_component(&ompi_pml_base_framework, "ob1") != NULL;
}

bool mca_btl_dgram_job_uses_dgram(void)
{
    /* Only ob1 calls add_procs in MPI_Init, on every rank. Anywhere else a fence would hang. */
    if (!pml_is_ob1()) {
        return false;
    }
    if (verdict == UNSETTLED) {
        settle();
    }
    return verdict != WITHDRAWN;
}

/* Nothing has shown that UDP passes between two jobs, and add_procs cannot wait for a check. */
bool mca_btl_dgram_fallback_allows(const opal_proc_t *proc)
{
    return proc->proc_name.jobid == OPAL_PROC_MY_NAME.jobid || !has_tcp ||
           !(mca_btl_dgram_roll_flags(proc->proc_name) & MCA_BTL_DGRAM_HAS_TCP);
}

bool mca_btl_dgram_fallback_vouches_for(const opal_proc_t *proc)
{
    return verdict == CHECKED && proc->proc_name.jobid == OPAL_PROC_MY_NAME.jobid;
}
