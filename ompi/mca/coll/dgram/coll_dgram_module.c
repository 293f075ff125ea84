/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_module.h"

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/dgram/coll_dgram_caller.h"
#include "ompi/mca/coll/dgram/coll_dgram_drain.h"
#include "ompi/mca/coll/dgram/coll_dgram_join.h"
#include "ompi/mca/coll/dgram/coll_dgram_nonblocking.h"
#include "ompi/mca/coll/dgram/coll_dgram_op.h"
#include "ompi/mca/coll/dgram/coll_dgram_table.h"

#include <string.h>

typedef struct coll_dgram_module {
    mca_coll_base_module_t super;
    coll_dgram_comm_t *state;
    /* The communicator's list of modules keeps these alive for as long as it does us. */
    mca_coll_base_comm_coll_t beneath;
} coll_dgram_module_t;

static OBJ_CLASS_INSTANCE(coll_dgram_module_t, mca_coll_base_module_t, NULL, NULL);

#define CALL_BENEATH(name, ...) \
    self->beneath.coll_##name(__VA_ARGS__, self->beneath.coll_##name##_module)

static inline int outcome(const coll_dgram_module_t *self, int rc)
{
    const coll_dgram_error_t *error = self->state->broken;
    return OPAL_LIKELY(error == NULL) ? rc
                                      : coll_dgram_drain_and_return(self->state->comm, error->code);
}

#define DEFINE_WRAPPERS(name, nonblocking, signature, result)                               \
    static int wrap_##name(signature##_PARAMETERS ompi_communicator_t *comm,                \
                           mca_coll_base_module_t *module)                                  \
    {                                                                                       \
        const coll_dgram_module_t *self = (coll_dgram_module_t *)module;                    \
        return outcome(self, OPAL_UNLIKELY(self->state->broken != NULL)                     \
                                 ? OMPI_SUCCESS                                             \
                                 : CALL_BENEATH(name, signature##_ARGUMENTS comm));         \
    }                                                                                       \
                                                                                            \
    static int wrap_##nonblocking(signature##_PARAMETERS ompi_communicator_t *comm,         \
                                  ompi_request_t **request, mca_coll_base_module_t *module) \
    {                                                                                       \
        const coll_dgram_module_t *self = (coll_dgram_module_t *)module;                    \
        if (OPAL_UNLIKELY(self->state->broken != NULL)) {                                   \
            return coll_dgram_refuse_start(self->state, request, result);                   \
        }                                                                                   \
        int rc = CALL_BENEATH(nonblocking, signature##_ARGUMENTS comm, request);            \
        if (rc == OMPI_SUCCESS) {                                                           \
            coll_dgram_follow_started(self->state, *request, result);                       \
        }                                                                                   \
        return rc;                                                                          \
    }                                                                                       \
                                                                                            \
    static int wrap_##name##_init(signature##_PARAMETERS ompi_communicator_t *comm,         \
                                  struct ompi_info_t *info, ompi_request_t **request,       \
                                  mca_coll_base_module_t *module)                           \
    {                                                                                       \
        const coll_dgram_module_t *self = (coll_dgram_module_t *)module;                    \
        int rc = CALL_BENEATH(name##_init, signature##_ARGUMENTS comm, info, request);      \
        if (rc == OMPI_SUCCESS) {                                                           \
            coll_dgram_follow_persistent(self->state, *request);                            \
        }                                                                                   \
        return rc;                                                                          \
    }

COLL_DGRAM_COLLECTIVES(DEFINE_WRAPPERS)

/* MPI_Intercomm_create is built on broadcasts, and needs more of them than an error. */
static int wrap_any_bcast(BCAST_PARAMETERS ompi_communicator_t *comm,
                          mca_coll_base_module_t *module)
{
    bool on_top = comm->c_coll->coll_bcast_module == module;
    if (!coll_dgram_join_owns_bcast(on_top ? __builtin_return_address(0) : NULL)) {
        return wrap_bcast(BCAST_ARGUMENTS comm, module);
    }
    return coll_dgram_join_bcast(
        &(coll_dgram_bcast_t){wrap_bcast, module, comm, root, out, out_count, out_type});
}

static int wrap_any_reduce_scatter_block(REDUCTION_PARAMETERS ompi_communicator_t *comm,
                                         mca_coll_base_module_t *module)
{
    int rc = wrap_reduce_scatter_block(in, out, out_count, out_type, op, comm, module);
    const coll_dgram_error_t *error = coll_dgram_error_find(rc);
    if (error != NULL) {
        coll_dgram_edge_count_failed(error, out);
    }
    return rc;
}

#define WRAP(name)                                      \
    if (lower->coll_##name != NULL) {                   \
        self->beneath.coll_##name = lower->coll_##name; \
        self->beneath.coll_##name##_module = lower;     \
        self->super.coll_##name = wrap_##name;          \
    }

#define WRAP_ALL_FORMS(name, nonblocking, signature, result) \
    WRAP(name) WRAP(nonblocking) WRAP(name##_init)

static void wrap_module(coll_dgram_module_t *self, mca_coll_base_module_t *lower)
{
    COLL_DGRAM_COLLECTIVES(WRAP_ALL_FORMS)
}

/*
 * The list holds the modules enabled so far, best last. han is passed over: it builds its own
 * communicators inside a collective, and crashes if that fails.
 */
static int enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    coll_dgram_module_t *self = (coll_dgram_module_t *)module;
    mca_coll_base_avail_coll_t *lower;
    OPAL_LIST_FOREACH (lower, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (strcmp(lower->ac_component_name, "han") != 0) {
            wrap_module(self, lower->ac_module);
        }
    }
    if (module->coll_bcast != NULL) {
        module->coll_bcast = wrap_any_bcast;
    }
    if (module->coll_reduce_scatter_block != NULL) {
        module->coll_reduce_scatter_block = wrap_any_reduce_scatter_block;
    }
    return OMPI_SUCCESS;
}

/*
 * Open MPI disables only the modules on top, once for each of their functions. Those that we hide
 * need it too: han would otherwise keep the modules beneath it for good.
 */
static int disable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    module->coll_module_disable = NULL;
    mca_coll_base_avail_coll_t *lower;
    OPAL_LIST_FOREACH (lower, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (lower->ac_module == module) {
            break;
        }
        if (lower->ac_module->coll_module_disable != NULL) {
            lower->ac_module->coll_module_disable(lower->ac_module, comm);
        }
    }
    return OMPI_SUCCESS;
}

mca_coll_base_module_t *coll_dgram_module_create(coll_dgram_comm_t *state)
{
    coll_dgram_module_t *self = OBJ_NEW(coll_dgram_module_t);
    if (self == NULL) {
        return NULL;
    }
    self->state = state;
    self->super.coll_module_enable = enable;
    self->super.coll_module_disable = disable;
    return &self->super;
}
