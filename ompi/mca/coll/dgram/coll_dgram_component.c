/* SPDX-License-Identifier: BSD-3-Clause */

/* coll/dgram turns the losses that btl/dgram detects into MPI errors. See docs/failures.md. */
#include "ompi/mca/coll/dgram/coll_dgram_break.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/dgram/coll_dgram_guard.h"
#include "ompi/mca/coll/dgram/coll_dgram_module.h"
#include "ompi/mca/coll/dgram/coll_dgram_request.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"
#include "ompi/mca/coll/dgram/coll_dgram_sweep.h"
#include "opal/mca/btl/dgram/btl_dgram_version.h"
#include "ompi/mca/pml/base/base.h"

#include <string.h>

/* Above every component that implements collectives; only coll/monitoring is higher. */
#define PRIORITY (INT_MAX - 1)

#define VERBOSE_CHOICES 10

static enum {
    UNDECIDED,
    GUARDING,
    STAYING_OUT
} mode;

static int open_guard(void)
{
    int rc = coll_dgram_schedules_open();
    if (rc != OMPI_SUCCESS) {
        return rc;
    }
    if ((rc = coll_dgram_comms_open()) != OMPI_SUCCESS) {
        goto err_close_schedules;
    }
    if ((rc = coll_dgram_breaks_open()) != OMPI_SUCCESS) {
        goto err_close_comms;
    }
    if ((rc = coll_dgram_pml_open()) != OMPI_SUCCESS) {
        goto err_close_breaks;
    }
    coll_dgram_waits_open();
    coll_dgram_sweep_start();
    return OMPI_SUCCESS;

err_close_breaks:
    coll_dgram_breaks_close();
err_close_comms:
    coll_dgram_comms_close();
err_close_schedules:
    coll_dgram_schedules_close();
    return rc;
}

/* Starts the guard, or returns why not. */
static const char *start(void)
{
    if (strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "ob1") != 0) {
        return "the PML is not ob1";
    }
    if (!mca_btl_dgram_in_use()) {
        return "btl/dgram is not in use";
    }
    if (COLL_DGRAM_ULFM_ENABLED) {
        return "ULFM is enabled";
    }
    int rc = open_guard();
    if (rc == OMPI_ERR_NOT_SUPPORTED) {
        return "this Open MPI's communicator constructors are not the ones known";
    }
    return rc == OMPI_SUCCESS ? NULL : opal_strerror(rc);
}

/* The PML and the BTLs are settled only by the time of the first communicator. */
static void decide(void)
{
    const char *obstacle = start();
    mode = obstacle == NULL ? GUARDING : STAYING_OUT;
    opal_output_verbose(
        VERBOSE_CHOICES, ompi_coll_base_framework.framework_output, "coll:dgram: %s%s",
        obstacle == NULL ? "guarding" : "staying out: ", obstacle == NULL ? "" : obstacle);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *priority)
{
    if (mode == UNDECIDED) {
        decide();
    }
    if (mode != GUARDING) {
        return NULL;
    }
    *priority = PRIORITY;
    coll_dgram_comm_t *state = coll_dgram_track(comm);
    mca_coll_base_module_t *module = state == NULL ? NULL : coll_dgram_module_create(state);
    if (module == NULL) {
        coll_dgram_out_of_memory();
    }
    return module;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    return OMPI_SUCCESS;
}

static int register_component(void)
{
    return mca_btl_dgram_fits_open_mpi() ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int close_component(void)
{
    if (mode == GUARDING) {
        coll_dgram_waits_close();
        coll_dgram_requests_close();
        coll_dgram_comms_close();
        coll_dgram_schedules_close();
        coll_dgram_error_close();
    }
    mode = UNDECIDED;
    return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) const mca_coll_base_component_t mca_coll_dgram_component = {
    .collm_version =
        {
            COLL_DGRAM_BASE_VERSION,
            .mca_component_name = "dgram",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_close_component = close_component,
            .mca_register_component_params = register_component,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};
