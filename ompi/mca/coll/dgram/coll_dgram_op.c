/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_op.h"

static void reduce_nothing(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)in;
    (void)in_out;
    (void)count;
    (void)type;
}

void coll_dgram_ops_disarm(coll_dgram_comm_t *state)
{
    /* Every language keeps its function first in the union. */
    for (coll_dgram_op_t *op = state->ops; op != NULL; op = op->next) {
        op->copy.o_func.c_fn = reduce_nothing;
    }
}

/*
 * Operations with the same function share a copy, so that making and freeing them in a loop costs
 * no memory. Java's all have one function, and differ in the object that it is given.
 */
static bool is_copy_of(const coll_dgram_op_t *known, const ompi_op_t *op)
{
    return known->function == op->o_func.c_fn && known->copy.o_flags == op->o_flags &&
           ((op->o_flags & OMPI_OP_FLAGS_JAVA_FUNC) == 0 ||
            (known->copy.o_func.java_data.object == op->o_func.java_data.object &&
             known->copy.o_func.java_data.jnienv == op->o_func.java_data.jnienv &&
             known->copy.o_func.java_data.baseType == op->o_func.java_data.baseType));
}

ompi_op_t *coll_dgram_op_copy(coll_dgram_comm_t *state, const ompi_op_t *op)
{
    coll_dgram_op_t *known;
    for (known = state->ops; known != NULL; known = known->next) {
        if (is_copy_of(known, op)) {
            return &known->copy;
        }
    }
    known = coll_dgram_must_allocate(sizeof(*known));
    known->function = op->o_func.c_fn;
    known->copy = *op;

    coll_dgram_lock();
    known->next = state->ops;
    state->ops = known;
    if (state->broken != NULL) {
        coll_dgram_ops_disarm(state);
    }
    coll_dgram_unlock();
    return &known->copy;
}
