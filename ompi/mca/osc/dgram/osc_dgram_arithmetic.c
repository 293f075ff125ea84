/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The arithmetic is Open MPI's plain C, which any thread may call at any time. op/avx is left out:
 * it saturates some sums of narrow integers, so a result would depend on how a batch was cut.
 */
#include "ompi/mca/osc/dgram/osc_dgram_arithmetic.h"

#include "ompi/datatype/ompi_datatype_internal.h"
#include "ompi/mca/op/base/functions.h"

#include <assert.h>
#include <pthread.h>

static_assert(OMPI_DATATYPE_MPI_MAX_PREDEFINED < DGRAM_ELEMENTS, "each datatype has an element");

/* By element. */
static struct {
    ompi_datatype_t *type;
    int column; /* of Open MPI's table of functions; -1 if it has none */
} basics[OMPI_DATATYPE_MPI_MAX_PREDEFINED + 1];

static ompi_op_base_handler_fn_t function_for(uint8_t action, uint8_t element)
{
    int row = action - DGRAM_ACTION_REDUCE + OMPI_OP_BASE_FORTRAN_MAX;
    return ompi_op_base_functions[row][basics[element].column];
}

static void reduce(uint8_t action, uint8_t element, const uint8_t *operands, uint8_t *values,
                   size_t count)
{
    function_for(action, element)((void *)operands, values, &(int){(int)count},
                                  &basics[element].type, NULL);
}

dgram_arithmetic_t osc_dgram_arithmetic = {.reduce = reduce};

static uint32_t actions_on(uint8_t element)
{
    uint32_t actions = DGRAM_PLAIN_ACTIONS;
    const uint8_t last = osc_dgram_action_of(MPI_MINLOC);
    for (uint8_t action = DGRAM_ACTION_REDUCE; action <= last; action++) {
        if (basics[element].column >= 0 && function_for(action, element) != NULL) {
            actions |= UINT32_C(1) << action;
        }
    }
    return actions;
}

static dgram_word_action_t word_sum_of(uint8_t element)
{
    const ompi_datatype_t *type = basics[element].type;
    bool wide = type->super.size == sizeof(uint64_t);
    if (!wide && type->super.size != sizeof(uint32_t)) {
        return DGRAM_WORD_NONE;
    }
    switch (type->super.flags & OMPI_DATATYPE_FLAG_DATA_TYPE) {
    case OMPI_DATATYPE_FLAG_DATA_INT:
        return wide ? DGRAM_WORD_ADD_64 : DGRAM_WORD_ADD_32;
    case OMPI_DATATYPE_FLAG_DATA_FLOAT:
        return wide ? DGRAM_WORD_ADD_DOUBLE : DGRAM_WORD_ADD_FLOAT;
    default:
        return DGRAM_WORD_NONE;
    }
}

/* Only a pair of a value and an int can have a gap. A C object is aligned to its extent at most. */
static dgram_element_t describe(uint8_t element)
{
    const opal_datatype_t *type = &basics[element].type->super;
    size_t extent = (size_t)(type->ub - type->lb);
    size_t gap = (size_t)(type->true_ub - type->true_lb) - type->size;
    return (dgram_element_t){.actions = actions_on(element),
                             .bytes = (uint8_t)type->size,
                             .gap_at = gap > 0 ? (uint8_t)(type->size - sizeof(int)) : 0,
                             .gap_bytes = (uint8_t)gap,
                             .extent = (uint8_t)extent,
                             .alignment =
                                 (uint8_t)dgram_min(extent & -extent, _Alignof(max_align_t)),
                             .word_sum = (uint8_t)word_sum_of(element)};
}

static void fill_in(void)
{
    osc_dgram_arithmetic.elements[DGRAM_ELEMENT_BYTE] = (dgram_element_t)DGRAM_BYTE;
    osc_dgram_arithmetic.sum = osc_dgram_action_of(MPI_SUM);
    for (uint8_t id = 0; id < OMPI_DATATYPE_MPI_MAX_PREDEFINED; id++) {
        ompi_datatype_t *type = (ompi_datatype_t *)ompi_datatype_basicDatatypes[id];
        if (type != NULL && type->super.size > 0 &&
            type->super.ub - type->super.lb <= DGRAM_ELEMENT_MAX_BYTES) {
            basics[id + 1].type = type;
            basics[id + 1].column = ompi_op_ddt_map[id];
            osc_dgram_arithmetic.elements[id + 1] = describe(id + 1);
        }
    }
}

void osc_dgram_arithmetic_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, fill_in);
}
