/* SPDX-License-Identifier: BSD-3-Clause */

/* MPI's predefined datatypes and operations, as the elements and actions of a batch. */
#ifndef MCA_OSC_DGRAM_ARITHMETIC_H
#define MCA_OSC_DGRAM_ARITHMETIC_H

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/op/op.h"
#include "opal/dgram/rma/apply.h"

extern dgram_arithmetic_t osc_dgram_arithmetic;

/* Fills it in. Any thread may call this, any number of times. */
void osc_dgram_arithmetic_open(void);

/* Reductions go by their Fortran handles, which start at 1. DGRAM_ACTIONS for a user's. */
static inline uint8_t osc_dgram_action_of(const ompi_op_t *op)
{
    if (op == MPI_REPLACE) {
        return DGRAM_ACTION_REPLACE;
    }
    if (op == MPI_NO_OP) {
        return DGRAM_ACTION_NONE;
    }
    int handle = op->o_f_to_c_index;
    return handle >= OMPI_OP_BASE_FORTRAN_MAX && handle <= OMPI_OP_BASE_FORTRAN_MINLOC
               ? (uint8_t)(DGRAM_ACTION_REDUCE - OMPI_OP_BASE_FORTRAN_MAX + handle)
               : DGRAM_ACTIONS;
}

/* What a datatype is made of, or DGRAM_ELEMENT_BYTE if that is not one predefined type. */
static inline uint8_t osc_dgram_element_of(ompi_datatype_t *type)
{
    const ompi_datatype_t *basic = ompi_datatype_is_predefined(type)
                                       ? type
                                       : ompi_datatype_get_single_predefined_type_from_args(type);
    uint8_t element = basic != NULL ? (uint8_t)(basic->id + 1) : DGRAM_ELEMENT_BYTE;
    return basic != NULL && basic->super.size > 0 &&
                   osc_dgram_arithmetic.elements[element].bytes == basic->super.size
               ? element
               : DGRAM_ELEMENT_BYTE;
}

static inline bool osc_dgram_is_defined(uint8_t action, uint8_t element)
{
    return action < DGRAM_ACTIONS && (osc_dgram_arithmetic.elements[element].actions >> action & 1);
}

#endif
