/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_access.h"

#include "ompi/mca/osc/dgram/osc_dgram_arithmetic.h"
#include "ompi/mca/osc/dgram/osc_dgram_cut.h"
#include "ompi/mca/osc/dgram/osc_dgram_repeat.h"
#include "ompi/mca/osc/dgram/osc_dgram_request.h"

/* Each of MPI's calls gets a copy of the common path, less the cases that it cannot meet. */
#define INLINED static inline __attribute__((always_inline))

/* A put of nothing has osc/rdma check the epoch, and take any lock that it has put off. */
static int admit(osc_dgram_window_t *window, int rank)
{
    uint64_t epoch = window->epoch;
    osc_dgram_leave();
    int status = window->stock.osc_put(NULL, 0, MPI_BYTE, rank, 0, 0, MPI_BYTE, window->win);
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    if (status == OMPI_SUCCESS) {
        window->targets[rank].admitted_in = epoch;
    }
    return status;
}

/* Turns the displacement in `remote` into an address. Its data lie in `span` bytes from `first`. */
INLINED int locate(osc_dgram_window_t *window, int rank, osc_dgram_buffer_t *remote,
                   ptrdiff_t first, size_t span)
{
    const osc_dgram_target_t *target = &window->targets[rank];
    int status =
        OPAL_LIKELY(target->admitted_in == window->epoch) ? OMPI_SUCCESS : admit(window, rank);
    if (status != OMPI_SUCCESS || span == 0) {
        return status;
    }
    return osc_dgram_window_locate(window, &target->part, &remote->address, first, span)
               ? OMPI_SUCCESS
               : MPI_ERR_RMA_RANGE;
}

/* As opal_datatype_span(), which is wrong for a negative extent. SIZE_MAX if it overflows. */
static size_t span_of(const osc_dgram_buffer_t *buffer, ptrdiff_t *first)
{
    const opal_datatype_t *type = &buffer->type->super;
    ptrdiff_t to_last = 0;
    if (osc_dgram_buffer_bytes(buffer) == 0) {
        return 0;
    }
    if (__builtin_mul_overflow(type->ub - type->lb, buffer->count - 1, &to_last) ||
        __builtin_add_overflow(type->true_lb, to_last < 0 ? to_last : 0, first)) {
        return SIZE_MAX;
    }
    return (size_t)(type->true_ub - type->true_lb) +
           (to_last < 0 ? -(size_t)to_last : (size_t)to_last);
}

static int start_general(ompi_win_t *win, int rank, osc_dgram_access_t *access)
{
    ptrdiff_t first = 0;
    size_t span = span_of(&access->remote, &first);
    bool moves =
        access->remote.count > 0 && (access->operands.count > 0 || access->result.count > 0);
    osc_dgram_window_t *window = osc_dgram_enter(win);
    int status = locate(window, rank, &access->remote, first, moves ? span : 0);
    if (status == OMPI_SUCCESS && moves) {
        status = osc_dgram_cut(window, &window->targets[rank], access);
        osc_dgram_queue_end_access(&window->targets[rank]);
    }
    osc_dgram_leave();
    return status;
}

/* For an access that is one entry, of `bytes` in each buffer. `expected` is a second operand. */
INLINED int start_small(ompi_win_t *win, int rank, osc_dgram_access_t access, size_t bytes,
                        const uint8_t *expected)
{
    const bool changes = access.action != DGRAM_ACTION_NONE;
    const bool compares = expected != NULL;
    const bool fetches = access.result.count > 0;
    const dgram_demand_t demand = {(size_t)(changes + compares) * bytes, fetches * bytes, fetches};
    osc_dgram_window_t *window = osc_dgram_enter(win);
    int status = locate(window, rank, &access.remote, 0, bytes);
    dgram_batch_t *batch = status == OMPI_SUCCESS
                               ? osc_dgram_queue_batch(window, &window->targets[rank], demand)
                               : NULL;
    if (batch == NULL) {
        osc_dgram_leave();
        return status != OMPI_SUCCESS ? status : MPI_ERR_NO_MEM;
    }
    size_t count = access.element == DGRAM_ELEMENT_BYTE ? bytes : (size_t)access.remote.count;
    dgram_entry_t entry = {access.remote.address, (uint16_t)count, access.element,
                           access.action | (fetches ? DGRAM_ACTION_FETCH : 0)};
    const uint32_t last_form = batch->last_form;
    uint8_t *operands = dgram_batch_add(batch, entry, demand.operand_bytes);
    if (fetches) {
        dgram_batch_expect(batch, (dgram_result_t){(uint8_t *)access.result.address, bytes});
    } else if (batch->last_form == last_form) {
        osc_dgram_repeat_note(window->targets[rank].open_batch, &access, entry, bytes);
    }
    if (changes) {
        dgram_copy(operands, (const uint8_t *)access.operands.address, bytes);
    }
    if (compares) {
        dgram_copy(operands + bytes, expected, bytes);
    }
    osc_dgram_queue_end_access(&window->targets[rank]);
    osc_dgram_leave();
    return OMPI_SUCCESS;
}

/* The size of an array of a predefined type with no gaps, or else 0. */
INLINED size_t plain_bytes(osc_dgram_buffer_t buffer)
{
    const opal_datatype_t *type = &buffer.type->super;
    return ompi_datatype_is_predefined(buffer.type) && type->size == (size_t)type->ub
               ? (size_t)buffer.count * type->size
               : 0;
}

INLINED int start(ompi_win_t *win, int rank, osc_dgram_access_t access)
{
    size_t bytes = plain_bytes(access.remote);
    bool small =
        bytes > 0 && bytes <= OSC_DGRAM_SMALL_BYTES &&
        (access.action == DGRAM_ACTION_NONE ? access.result.count > 0
                                            : osc_dgram_is_alike(access.operands, access.remote)) &&
        (access.result.count == 0 || osc_dgram_is_alike(access.result, access.remote));
    if (OPAL_LIKELY(small)) {
        return start_small(win, rank, access, bytes, NULL);
    }
    /* Passing on a copy lets the compiler keep the original in registers. */
    return start_general(win, rank,
                         &(osc_dgram_access_t){access.operands, access.result, access.remote,
                                               access.op, access.action, access.element});
}

INLINED int start_atomic(ompi_win_t *win, int rank, const ompi_op_t *op, osc_dgram_access_t access)
{
    access.op = op;
    access.action = osc_dgram_action_of(op);
    access.element = osc_dgram_element_of(access.remote.type);
    if (access.action == DGRAM_ACTION_NONE) {
        access.operands.count = 0;
    }
    return osc_dgram_is_defined(access.action, access.element) ? start(win, rank, access)
                                                               : MPI_ERR_OP;
}

static int put(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
               ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_win_t *win)
{
    const osc_dgram_access_t access = {.operands = {(uintptr_t)origin, origin_count, origin_type},
                                       .remote = {(uintptr_t)displacement, count, type},
                                       .action = DGRAM_ACTION_REPLACE};
    return osc_dgram_repeat(win, rank, NULL, access) ? OMPI_SUCCESS : start(win, rank, access);
}

static int get(void *result, int result_count, ompi_datatype_t *result_type, int rank,
               ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_win_t *win)
{
    return start(win, rank,
                 (osc_dgram_access_t){.result = {(uintptr_t)result, result_count, result_type},
                                      .remote = {(uintptr_t)displacement, count, type}});
}

static int accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
                      ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_op_t *op,
                      ompi_win_t *win)
{
    const osc_dgram_access_t access = {.operands = {(uintptr_t)origin, origin_count, origin_type},
                                       .remote = {(uintptr_t)displacement, count, type}};
    return osc_dgram_repeat(win, rank, op, access) ? OMPI_SUCCESS
                                                   : start_atomic(win, rank, op, access);
}

INLINED int get_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                           void *result, int result_count, ompi_datatype_t *result_type, int rank,
                           ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_op_t *op,
                           ompi_win_t *win)
{
    return start_atomic(
        win, rank, op,
        (osc_dgram_access_t){.operands = {(uintptr_t)origin, origin_count, origin_type},
                             .result = {(uintptr_t)result, result_count, result_type},
                             .remote = {(uintptr_t)displacement, count, type}});
}

static int fetch_and_op(const void *origin, void *result, ompi_datatype_t *type, int rank,
                        ptrdiff_t displacement, ompi_op_t *op, ompi_win_t *win)
{
    return get_accumulate(origin, 1, type, result, 1, type, rank, displacement, 1, type, op, win);
}

static int compare_and_swap(const void *origin, const void *expected, void *result,
                            ompi_datatype_t *type, int rank, ptrdiff_t displacement,
                            ompi_win_t *win)
{
    osc_dgram_access_t access = {.operands = {(uintptr_t)origin, 1, type},
                                 .result = {(uintptr_t)result, 1, type},
                                 .remote = {(uintptr_t)displacement, 1, type},
                                 .action = DGRAM_ACTION_COMPARE_SWAP};
    size_t bytes = type->super.size;
    bool is_word = bytes > 0 && bytes <= DGRAM_ELEMENT_MAX_BYTES && type->super.true_lb == 0 &&
                   (size_t)type->super.true_ub == bytes;
    return is_word ? start_small(win, rank, access, bytes, expected) : MPI_ERR_TYPE;
}

static int with_request(int status, ompi_win_t *win, int rank, ompi_request_t **request)
{
    return status == OMPI_SUCCESS ? osc_dgram_request_make(win, rank, request) : status;
}

static int rput(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
                ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_win_t *win,
                ompi_request_t **request)
{
    int status = put(origin, origin_count, origin_type, rank, displacement, count, type, win);
    return with_request(status, win, rank, request);
}

static int rget(void *result, int result_count, ompi_datatype_t *result_type, int rank,
                ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_win_t *win,
                ompi_request_t **request)
{
    int status = get(result, result_count, result_type, rank, displacement, count, type, win);
    return with_request(status, win, rank, request);
}

static int raccumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type, int rank,
                       ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_op_t *op,
                       ompi_win_t *win, ompi_request_t **request)
{
    int status =
        accumulate(origin, origin_count, origin_type, rank, displacement, count, type, op, win);
    return with_request(status, win, rank, request);
}

static int rget_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                           void *result, int result_count, ompi_datatype_t *result_type, int rank,
                           ptrdiff_t displacement, int count, ompi_datatype_t *type, ompi_op_t *op,
                           ompi_win_t *win, ompi_request_t **request)
{
    int status = get_accumulate(origin, origin_count, origin_type, result, result_count,
                                result_type, rank, displacement, count, type, op, win);
    return with_request(status, win, rank, request);
}

void osc_dgram_access_install(ompi_osc_base_module_t *module)
{
    module->osc_put = put;
    module->osc_get = get;
    module->osc_accumulate = accumulate;
    module->osc_get_accumulate = get_accumulate;
    module->osc_fetch_and_op = fetch_and_op;
    module->osc_compare_and_swap = compare_and_swap;
    module->osc_rput = rput;
    module->osc_rget = rget;
    module->osc_raccumulate = raccumulate;
    module->osc_rget_accumulate = rget_accumulate;
}
