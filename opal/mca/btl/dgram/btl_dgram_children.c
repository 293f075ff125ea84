/* SPDX-License-Identifier: BSD-3-Clause */

/* Ending the jobs that this one has spawned. */
#include "opal/mca/btl/dgram/btl_dgram.h"
#include "opal/mca/btl/dgram/btl_dgram_loss.h"

#if OPAL_MAJOR_VERSION >= 5

#define ANSWER_SECONDS 1

static bool is_our_job(const char *job)
{
    return strcmp(job, opal_process_info.myprocid.nspace) == 0;
}

/* The runtime may serve other jobs too, which are none of our business. */
static bool descends_from_us(const char *job)
{
    pmix_info_t timeout = {.key = PMIX_TIMEOUT,
                           .value = {PMIX_INT, .data.integer = ANSWER_SECONDS}};
    pmix_proc_t ancestor;
    PMIX_LOAD_PROCID(&ancestor, job, 0);
    pmix_value_t *parent = NULL;
    while (!is_our_job(ancestor.nspace) &&
           PMIx_Get(&ancestor, PMIX_PARENT_ID, &timeout, 1, &parent) == PMIX_SUCCESS) {
        PMIX_LOAD_PROCID(&ancestor, parent->data.proc->nspace, 0);
        PMIX_VALUE_RELEASE(parent);
    }
    return is_our_job(ancestor.nspace) && !is_our_job(job);
}

static void kill_job(const char *job)
{
    pmix_info_t order = {.key = PMIX_JOB_CTRL_KILL, .value = {PMIX_BOOL, .data.flag = true}};
    pmix_proc_t all;
    PMIX_LOAD_PROCID(&all, job, PMIX_RANK_WILDCARD);
    (void)PMIx_Job_control(&all, 1, &order, 1, NULL, NULL);
}

void mca_btl_dgram_end_children(void)
{
    pmix_query_t query = {.keys = (char *[]){PMIX_QUERY_NAMESPACES, NULL}};
    pmix_info_t *answer = NULL;
    size_t count = 0;
    if (PMIx_Query_info(&query, 1, &answer, &count) != PMIX_SUCCESS) {
        return;
    }
    char *jobs = count > 0 && answer->value.type == PMIX_STRING ? answer->value.data.string : NULL;
    while (jobs != NULL) {
        const char *job = strsep(&jobs, ",");
        if (descends_from_us(job)) {
            kill_job(job);
        }
    }
    PMIX_INFO_FREE(answer, count);
}

#else

/* mpirun does it. */
void mca_btl_dgram_end_children(void)
{
}

#endif
