/* SPDX-License-Identifier: BSD-3-Clause */

/* coll/dgram turns the losses that btl/dgram detects into MPI errors. See docs/failures.md. */
#include "ompi/mca/coll/dgram/coll_dgram_break.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/dgram/coll_dgram_guard.h"
#include "ompi/mca/coll/dgram/coll_dgram_module.h"
#include "ompi/mca/coll/dgram/coll_dgram_preference.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"
#include "ompi/mca/coll/dgram/coll_dgram_sweep.h"
#include "ompi/mca/coll/dgram/coll_dgram_topo.h"
#include "ompi/mca/coll/dgram/coll_dgram_veto.h"
#include "opal/mca/btl/dgram/btl_dgram_version.h"
#include "ompi/mca/pml/base/base.h"

#include <string.h>

/* Above every component that implements collectives; only coll/monitoring is higher. */
#define PRIORITY (INT_MAX - 1)

#define VERBOSE_CHOICES 10

static bool selected;

static enum {
    UNDECIDED,
    GUARDING,
    STAYING_OUT
} mode;

/* A rank that went on without the guard would not choose the same collectives as the others. */
static void must_open(int rc)
{
    if (rc != OMPI_SUCCESS) {
        coll_dgram_out_of_memory();
    }
}

static void guard(void)
{
    must_open(coll_dgram_schedules_open());
    must_open(coll_dgram_comms_open());
    must_open(coll_dgram_breaks_open());
    must_open(coll_dgram_topo_open());
    coll_dgram_pml_guard();
    coll_dgram_waits_open();
    coll_dgram_sweep_start(false);
}

/* Without the guard, the BTL is still told who is waited on, so that a loss ends the job. */
static void watch(void)
{
    must_open(coll_dgram_comms_open());
    coll_dgram_pml_watch();
    coll_dgram_sweep_start(true);
}

/* pml/monitoring takes the name of the PML that it wraps, but only counts and passes calls on. */
static bool is_pml_known(void)
{
    const char *name = mca_pml_base_selected_component.pmlm_version.mca_component_name;
    return strcmp(name, "ob1") == 0 || strcmp(name, "monitoring") == 0;
}

/* Why this job needs neither the guard nor a watch; or NULL. */
static const char *reason_to_stay_out(void)
{
    if (!mca_btl_dgram_in_use()) {
        return is_pml_known() ? "btl/dgram is not in use" : "the PML is not ob1";
    }
    return COLL_DGRAM_ULFM_ENABLED ? "ULFM is enabled" : NULL;
}

static const char *reason_only_to_watch(void)
{
    if (!is_pml_known()) {
        return "another component wraps ob1";
    }
    return coll_dgram_schedules_are_known()
               ? NULL
               : "this Open MPI's communicator constructors are not the ones known";
}

/* Starts the guard, or returns why not. */
static const char *start(void)
{
    const char *reason = reason_to_stay_out();
    if (reason == NULL) {
        reason = reason_only_to_watch();
        (reason == NULL ? guard : watch)();
    }
    return reason;
}

static void decide(void)
{
    const char *obstacle = start();
    mode = obstacle == NULL ? GUARDING : STAYING_OUT;
    opal_output_verbose(
        VERBOSE_CHOICES, ompi_coll_base_framework.framework_output, "coll:dgram: %s%s",
        obstacle == NULL ? "guarding" : "staying out: ", obstacle == NULL ? "" : obstacle);
}

/* With MPI sessions, the first communicator is made with messages that must already be guarded. */
static void on_btl_start(void)
{
    if (selected && mode == UNDECIDED) {
        decide();
    } else if (!selected && reason_to_stay_out() == NULL) {
        watch();
    }
}

/* Open MPI calls nothing of a component that is deselected. */
__attribute__((constructor)) static void on_load(void)
{
    mca_btl_dgram_call_at_start(on_btl_start);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *priority)
{
    if (mode == UNDECIDED) {
        decide(); /* the BTL never started */
    }
    if (mode != GUARDING) {
        return NULL;
    }
    *priority = PRIORITY;
    coll_dgram_preference_restore(comm);
    coll_dgram_comm_t *state = coll_dgram_track(comm);
    mca_coll_base_module_t *module = state == NULL ? NULL : coll_dgram_module_create(state);
    if (module == NULL) {
        coll_dgram_out_of_memory();
    }
    coll_dgram_veto_heed(state);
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

static int open_component(void)
{
    selected = true;
    return OMPI_SUCCESS;
}

static int close_component(void)
{
    if (mode == GUARDING) {
        coll_dgram_waits_close();
        coll_dgram_comms_close();
        coll_dgram_schedules_close();
        coll_dgram_error_close();
    }
    mode = UNDECIDED;
    selected = false;
    return OMPI_SUCCESS;
}

__attribute__((visibility("default"))) const mca_coll_base_component_t mca_coll_dgram_component = {
    .collm_version =
        {
            COLL_DGRAM_BASE_VERSION,
            .mca_component_name = "dgram",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_open_component = open_component,
            .mca_close_component = close_component,
            .mca_register_component_params = register_component,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};
