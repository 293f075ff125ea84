/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_mend.h"

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/win/win.h"

/* In osc/rdma's state, from the lock on the attached regions to their count. */
#define LOCK_TO_COUNT_BYTES 16

static ompi_osc_base_component_select_fn_t stock_select;
static ompi_osc_base_module_get_accumulate_fn_t _Atomic stock_get_accumulate;
static ompi_osc_base_module_rget_accumulate_fn_t _Atomic stock_rget_accumulate;
static _Thread_local bool declining;
static _Thread_local bool creating_dynamic;

bool mca_btl_dgram_mend_declines_atomics(void)
{
    return declining;
}

bool mca_btl_dgram_mend_in_dynamic_create(void)
{
    return creating_dynamic;
}

/* The fault's steps are to swap the lock, get the count, and add to the lock. */
bool mca_btl_dgram_mend_locks_again(const dgram_operation_t *operation)
{
    static _Thread_local uint64_t lock;
    static _Thread_local bool counted;
    if (operation->local == NULL) {
        return false; /* a release of some other lock, made by a completion in between */
    }
    bool atomic = operation->tag == DGRAM_TAG_ATOMIC;
    bool again = counted && atomic && operation->atomic.kind == DGRAM_ATOMIC_ADD &&
                 operation->address == lock;
    /* The addition comes a second time if the transport was too busy to take it. */
    counted = again ||
              (operation->tag == DGRAM_TAG_GET && operation->address == lock + LOCK_TO_COUNT_BYTES);
    if (atomic && operation->atomic.kind == DGRAM_ATOMIC_COMPARE_SWAP) {
        lock = operation->address;
    }
    return again;
}

/* Without a `request` it is the blocking form, and without a `result_type` it fetches nothing. */
static int rget_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                           void *result, int result_count, ompi_datatype_t *result_type, int rank,
                           ptrdiff_t displacement, int count, ompi_datatype_t *type,
                           struct ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    uint64_t unwanted = 0;
    bool derived =
        !ompi_datatype_is_predefined(type) ||
        (origin_count > 0 && origin_type != NULL && !ompi_datatype_is_predefined(origin_type)) ||
        (result_type != NULL && !ompi_datatype_is_predefined(result_type));
    if (derived && result_type != NULL) {
        /* A call that moves nothing takes any lock that is still due, which needs atomics. */
        (void)stock_get_accumulate(origin, 0, origin_type, result, 0, result_type, rank,
                                   displacement, 0, type, op, win);
        declining = true;
    } else if (!derived && result_type == NULL && count == 1 &&
               type->super.ub <= (ptrdiff_t)sizeof unwanted) {
        result = &unwanted;
        result_count = 1;
        result_type = type;
    }
    int status =
        request != NULL
            ? stock_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                    result_type, rank, displacement, count, type, op, win, request)
            : stock_get_accumulate(origin, origin_count, origin_type, result, result_count,
                                   result_type, rank, displacement, count, type, op, win);
    declining = false;
    return status;
}

static int get_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                          void *result, int result_count, ompi_datatype_t *result_type, int rank,
                          ptrdiff_t displacement, int count, ompi_datatype_t *type,
                          struct ompi_op_t *op, ompi_win_t *win)
{
    return rget_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                           rank, displacement, count, type, op, win, NULL);
}

static int raccumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
                       ptrdiff_t displacement, int count, ompi_datatype_t *type,
                       struct ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    return rget_accumulate(origin, origin_count, origin_type, NULL, 0, NULL, rank, displacement,
                           count, type, op, win, request);
}

static int accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
                      ptrdiff_t displacement, int count, ompi_datatype_t *type,
                      struct ompi_op_t *op, ompi_win_t *win)
{
    return raccumulate(origin, origin_count, origin_type, rank, displacement, count, type, op, win,
                       NULL);
}

static int select_and_mend(ompi_win_t *win, void **base, size_t size, int unit,
                           struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor,
                           int *model)
{
    creating_dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
    int status = stock_select(win, base, size, unit, comm, info, flavor, model);
    creating_dynamic = false;
    if (status == OMPI_SUCCESS) {
        ompi_osc_base_module_t *module = win->w_osc_module;
        stock_get_accumulate = module->osc_get_accumulate;
        stock_rget_accumulate = module->osc_rget_accumulate;
        module->osc_accumulate = accumulate;
        module->osc_raccumulate = raccumulate;
        module->osc_get_accumulate = get_accumulate;
        module->osc_rget_accumulate = rget_accumulate;
    }
    return status;
}

void mca_btl_dgram_mend_windows(void)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH (item, &ompi_osc_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        ompi_osc_base_component_t *component = (ompi_osc_base_component_t *)item->cli_component;
        if (strcmp(component->osc_version.mca_component_name, "rdma") == 0) {
            stock_select = component->osc_select;
            component->osc_select = select_and_mend;
        }
    }
}
