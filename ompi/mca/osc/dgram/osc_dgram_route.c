/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_route.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "ompi/request/request.h"

/* Under the lock. They are the same for every window. */
static ompi_osc_base_module_t stock_functions;
static ompi_osc_base_module_t our_functions;

/* The runs of parameters that recur, and the same as arguments. */
#define ORIGIN_PARAMETERS const void *origin, int origin_count, ompi_datatype_t *origin_type
#define RESULT_PARAMETERS void *result, int result_count, ompi_datatype_t *result_type
#define TARGET_PARAMETERS int rank, ptrdiff_t displacement, int count, ompi_datatype_t *type
#define ORIGIN origin, origin_count, origin_type
#define RESULT result, result_count, result_type
#define TARGET rank, displacement, count, type

/* Each function that osc/dgram replaces: its name, its arguments, and its parameters. */
/* clang-format off */
#define FOR_EACH_FUNCTION(DO) \
    DO(put, (ORIGIN, TARGET, win), ORIGIN_PARAMETERS, TARGET_PARAMETERS, ompi_win_t *win) \
    DO(get, (RESULT, TARGET, win), RESULT_PARAMETERS, TARGET_PARAMETERS, ompi_win_t *win) \
    DO(accumulate, (ORIGIN, TARGET, op, win), \
       ORIGIN_PARAMETERS, TARGET_PARAMETERS, ompi_op_t *op, ompi_win_t *win) \
    DO(get_accumulate, (ORIGIN, RESULT, TARGET, op, win), \
       ORIGIN_PARAMETERS, RESULT_PARAMETERS, TARGET_PARAMETERS, ompi_op_t *op, ompi_win_t *win) \
    DO(fetch_and_op, (origin, result, type, rank, displacement, op, win), \
       const void *origin, void *result, ompi_datatype_t *type, int rank, ptrdiff_t displacement, \
       ompi_op_t *op, ompi_win_t *win) \
    DO(compare_and_swap, (origin, expected, result, type, rank, displacement, win), \
       const void *origin, const void *expected, void *result, ompi_datatype_t *type, int rank, \
       ptrdiff_t displacement, ompi_win_t *win) \
    DO(rput, (ORIGIN, TARGET, win, request), \
       ORIGIN_PARAMETERS, TARGET_PARAMETERS, ompi_win_t *win, ompi_request_t **request) \
    DO(rget, (RESULT, TARGET, win, request), \
       RESULT_PARAMETERS, TARGET_PARAMETERS, ompi_win_t *win, ompi_request_t **request) \
    DO(raccumulate, (ORIGIN, TARGET, op, win, request), \
       ORIGIN_PARAMETERS, TARGET_PARAMETERS, ompi_op_t *op, ompi_win_t *win, \
       ompi_request_t **request) \
    DO(rget_accumulate, (ORIGIN, RESULT, TARGET, op, win, request), \
       ORIGIN_PARAMETERS, RESULT_PARAMETERS, TARGET_PARAMETERS, ompi_op_t *op, ompi_win_t *win, \
       ompi_request_t **request) \
    DO(fence, (assertion, win), int assertion, ompi_win_t *win) \
    DO(complete, (win), ompi_win_t *win) \
    DO(unlock, (rank, win), int rank, ompi_win_t *win) \
    DO(unlock_all, (win), ompi_win_t *win) \
    DO(flush, (rank, win), int rank, ompi_win_t *win) \
    DO(flush_all, (win), ompi_win_t *win) \
    DO(flush_local, (rank, win), int rank, ompi_win_t *win) \
    DO(flush_local_all, (win), ompi_win_t *win) \
    DO(win_attach, (win, base, bytes), ompi_win_t *win, void *base, size_t bytes) \
    DO(win_detach, (win, base), ompi_win_t *win, const void *base) \
    DO(free, (win), ompi_win_t *win)
/* clang-format on */

#define DEFINE(name, arguments, ...)                                                              \
    static int route_##name(__VA_ARGS__)                                                          \
    {                                                                                             \
        ompi_osc_base_module_##name##_fn_t function =                                             \
            osc_dgram_enter(win) != NULL ? our_functions.osc_##name : stock_functions.osc_##name; \
        osc_dgram_leave();                                                                        \
        return function arguments;                                                                \
    }

FOR_EACH_FUNCTION(DEFINE)

#define INSTALL(name, ...) module->osc_##name = route_##name;

void osc_dgram_route_install(ompi_osc_base_module_t *module, const ompi_osc_base_module_t *ours)
{
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    stock_functions = *module;
    our_functions = *ours;
    osc_dgram_leave();
    FOR_EACH_FUNCTION(INSTALL)
}
