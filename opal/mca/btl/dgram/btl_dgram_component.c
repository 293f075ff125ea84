/* SPDX-License-Identifier: BSD-3-Clause */

/* The component's life: registration, start-up and the end. */
#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"
#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_frag.h"
#include "opal/mca/btl/dgram/btl_dgram_modex.h"
#include "opal/mca/btl/dgram/btl_dgram_params.h"
#include "opal/mca/btl/dgram/btl_dgram_rdma.h"
#include "opal/mca/btl/dgram/btl_dgram_stats.h"
#include "opal/mca/btl/dgram/btl_dgram_verdict.h"
#include "opal/mca/btl/dgram/btl_dgram_version.h"

#include "opal/mca/hwloc/base/base.h"
#include "opal/util/output.h"

#include <unistd.h>

dgram_transport_t *mca_btl_dgram_transport;

static dgram_transport_config_t config;

void mca_btl_dgram_stop_job(void)
{
    mca_btl_dgram_abort_job("btl/dgram ended the job");
    _exit(EXIT_FAILURE);
}

/* Not opal_output(), which the background thread may not call unless MPI uses threads. */
static void log_line(const char *line)
{
    (void)dprintf(STDERR_FILENO, "[%s:%05d] btl:dgram: %s\n", opal_process_info.nodename,
                  (int)getpid(), line);
}

static int component_register(void)
{
    if (!mca_btl_dgram_fits_open_mpi()) {
        return OPAL_ERR_NOT_AVAILABLE;
    }
    mca_btl_dgram_stats_register();
    mca_base_component_t *component = &mca_btl_dgram_component.btl_version;
    int status = mca_btl_dgram_params_register(component);
    return status == OPAL_SUCCESS ? mca_btl_base_param_register(component, &mca_btl_dgram_module)
                                  : status;
}

static int component_open(void)
{
    return opal_show_help_add_dir(DGRAM_HELP_DIR);
}

void mca_btl_dgram_shut_down(void)
{
    mca_btl_dgram_component.btl_progress = NULL;
    if (mca_btl_dgram_transport == NULL) {
        return;
    }
    dgram_transport_close(mca_btl_dgram_transport);
    mca_btl_dgram_transport = NULL;
    mca_btl_dgram_listen(NULL); /* a later MPI session starts afresh */
    mca_btl_dgram_frags_close();
    mca_btl_dgram_rdma_close();
}

static int component_close(void)
{
    if (mca_btl_dgram_transport == NULL) {
        return OPAL_SUCCESS;
    }
    dgram_transport_drain(mca_btl_dgram_transport, mca_btl_dgram_frag_discard,
                          mca_btl_dgram_verdict_lost_at_close);
    mca_btl_dgram_stats_finish(config.report_interval != 0,
                               mca_btl_dgram_params_connectivity_map());
    mca_btl_dgram_shut_down();
    return OPAL_SUCCESS;
}

/* Open MPI loads it only on request, and on one host no card is used. */
static hwloc_topology_t load_topology(void)
{
    bool loaded =
        !mca_btl_dgram_job_on_one_host() && opal_hwloc_base_get_topology() == OPAL_SUCCESS;
    return loaded ? opal_hwloc_topology : NULL;
}

static dgram_open_status_t open_transport(dgram_text_t *why)
{
    config = (dgram_transport_config_t){.name = mca_btl_dgram_pack_name(OPAL_PROC_MY_NAME),
                                        .report = mca_btl_dgram_stats_report,
                                        .free_owner = mca_btl_dgram_endpoint_free};
    if (!mca_btl_dgram_params_read(&config, why) ||
        !mca_btl_dgram_params_check_sizes(&mca_btl_dgram_module, why)) {
        return DGRAM_OPEN_BAD_SETTING;
    }
    config.fabric.local_ranks = (int)opal_process_info.num_local_peers + 1;
    config.fabric.load_topology = load_topology;
    dgram_open_status_t status = dgram_transport_open(&config, &mca_btl_dgram_transport, why);
    if (status != DGRAM_OPEN_OK) {
        return status;
    }
    mca_btl_dgram_rdma_open();
    if (!mca_btl_dgram_frags_open() || !mca_btl_dgram_endpoint_publish()) {
        dgram_text_add(why, "Its addresses cannot be published, or memory ran out.");
        mca_btl_dgram_shut_down();
        return DGRAM_OPEN_UNAVAILABLE;
    }
    mca_btl_dgram_component.btl_progress = mca_btl_dgram_progress;
    return DGRAM_OPEN_OK;
}

static mca_btl_base_module_t **component_init(int *module_count, bool progress_threads,
                                              bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    *module_count = 0;
    dgram_log_open(opal_output_get_verbosity(opal_btl_base_framework.framework_output), log_line);
    mca_btl_dgram_modex_start();
    dgram_text_t why = {0};
    dgram_open_status_t status = open_transport(&why);
    if (status == DGRAM_OPEN_BAD_SETTING) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "bad setting", true, opal_process_info.nodename,
                       why.chars);
        mca_btl_dgram_stop_job();
    }
    if (!mca_btl_dgram_fallback_prepare(status != DGRAM_OPEN_OK ? why.chars : NULL)) {
        return NULL;
    }
    mca_btl_base_module_t **modules = calloc(2, sizeof(mca_btl_base_module_t *));
    if (modules == NULL) {
        mca_btl_dgram_modex_fail("memory ran out");
    }
    modules[(*module_count)++] = &mca_btl_dgram_module;
    if (status == DGRAM_OPEN_OK) {
        modules[(*module_count)++] = &mca_btl_dgram_rdma_module;
    }
    return modules;
}

mca_btl_base_component_t mca_btl_dgram_component = {
    .btl_version = {MCA_BTL_DEFAULT_VERSION("dgram"), .mca_open_component = component_open,
                    .mca_close_component = component_close,
                    .mca_register_component_params = component_register},
    .btl_init = component_init,
};
