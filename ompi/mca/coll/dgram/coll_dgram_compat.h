/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between Open MPI 4.1 and 5.0, and the private layouts that coll/dgram reads. */
#ifndef MCA_COLL_DGRAM_COMPAT_H
#define MCA_COLL_DGRAM_COMPAT_H

#include "ompi_config.h"

/* pml_base_sendreq.h includes this header, which needs one that is not installed. */
#define _PERUSE_INTERNAL_H_

#include "ompi/communicator/communicator.h"
#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/runtime/params.h"
#include "opal/mca/btl/btl.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Names a communicator alike on all its members. */
typedef struct coll_dgram_cid {
    uint64_t base;
    uint64_t sub;
} coll_dgram_cid_t;

typedef void coll_dgram_cxx_dispatch_t(void *object, int *code, const char *function,
                                       ompi_errhandler_generic_handler_fn_t *handler);

#if OMPI_MAJOR_VERSION >= 5

#include "opal/mca/pmix/pmix-internal.h"

#define COLL_DGRAM_BASE_VERSION MCA_COLL_BASE_VERSION_2_4_0

/* A request of this type reports its error to the handler of its own communicator. */
#define COLL_DGRAM_REPORTING_TYPE OMPI_REQUEST_COLL

/* Whether MPI_Sendrecv and MPI_Sendrecv_replace wait for their receive after a failed send. */
#define COLL_DGRAM_SENDRECV_WAITS OPAL_ENABLE_FT_MPI

/* With no source, MPI_Sendrecv cancels an uninitialised request after any other send error. */
#define COLL_DGRAM_SENDRECV_SAFE_ERROR(error) MPI_ERR_PROC_FAILED

/* Whether MPI_Intercomm_create notices an error in its exchange of the two groups' members. */
#define COLL_DGRAM_RPROCS_REPORTS true

/* Whether the distributed graph constructors ignore an error in the step that applies an info. */
#define COLL_DGRAM_TOPO_DROPS_ERRORS false

/* Whether it may have been made from a group alone, with no parent. */
static inline bool coll_dgram_comm_is_from_group(const ompi_communicator_t *comm)
{
    return !OMPI_COMM_IS_GLOBAL_INDEX(comm);
}

static inline void *coll_dgram_pack_self(int32_t *length)
{
    *length = 1;
    return NULL;
}

/* The list of members that a leader sends to the other, or NULL. The caller frees it. */
static inline void *coll_dgram_pack_members(ompi_group_t *group, size_t *bytes)
{
    pmix_data_buffer_t buffer;
    PMIX_DATA_BUFFER_CONSTRUCT(&buffer);
    int rc = OMPI_SUCCESS;
    for (int rank = 0; rank < group->grp_proc_count && rc == OMPI_SUCCESS; rank++) {
        rc = ompi_proc_pack(&(ompi_proc_t *){ompi_group_peer_lookup(group, rank)}, 1, &buffer);
    }
    char *list = NULL;
    if (rc == OMPI_SUCCESS) {
        PMIX_DATA_BUFFER_UNLOAD(&buffer, list, *bytes);
    }
    PMIX_DATA_BUFFER_DESTRUCT(&buffer);
    return list;
}

static inline bool coll_dgram_info_get(opal_info_t *info, const char *key, char *value,
                                       size_t bytes)
{
    opal_cstring_t *string;
    int found = false;
    opal_info_get(info, key, &string, &found);
    if (found) {
        snprintf(value, bytes, "%s", string->string);
        OBJ_RELEASE(string);
    }
    return found;
}

/* Where a handler has the function through which C++ is called. NULL if there are no bindings. */
static inline coll_dgram_cxx_dispatch_t **coll_dgram_cxx_dispatch_of(ompi_errhandler_t *handler
                                                                     __attribute__((unused)))
{
    return NULL;
}

#define COLL_DGRAM_ULFM_ENABLED ompi_ftmpi_enabled
#define COLL_DGRAM_FATAL_HANDLERS &ompi_mpi_errors_are_fatal.eh, &ompi_mpi_errors_abort.eh

extern opal_class_t ompi_isendrecv_context_t_class;
extern opal_class_t ompi_isendrecv_replace_context_t_class;

#define COLL_DGRAM_ISENDRECV_CLASSES \
    &ompi_isendrecv_context_t_class, &ompi_isendrecv_replace_context_t_class,

#define COLL_DGRAM_RECEIVE_CALLBACK(name, descriptor)             \
    void name(mca_btl_base_module_t *btl __attribute__((unused)), \
              const mca_btl_base_receive_descriptor_t *(descriptor))

/* In such a callback: calls the one that a table by tag has for this message. */
#define COLL_DGRAM_PASS_ON(callbacks, descriptor) (callbacks)[(descriptor)->tag](btl, descriptor)

static inline uint32_t coll_dgram_comm_index(const ompi_communicator_t *comm)
{
    return comm->c_index;
}

static inline coll_dgram_cid_t coll_dgram_comm_cid(const ompi_communicator_t *comm)
{
    return (coll_dgram_cid_t){comm->c_contextid.cid_base, comm->c_contextid.cid_sub.u64};
}

#else

#include "opal/dss/dss.h"

#define COLL_DGRAM_BASE_VERSION MCA_COLL_BASE_VERSION_2_0_0
#define COLL_DGRAM_REPORTING_TYPE OMPI_REQUEST_PML
#define COLL_DGRAM_SENDRECV_WAITS false
#define COLL_DGRAM_SENDRECV_SAFE_ERROR(error) (error)
#define COLL_DGRAM_RPROCS_REPORTS false
#define COLL_DGRAM_TOPO_DROPS_ERRORS true
#define COLL_DGRAM_ISENDRECV_CLASSES
#define COLL_DGRAM_ULFM_ENABLED false
#define COLL_DGRAM_FATAL_HANDLERS &ompi_mpi_errors_are_fatal.eh

static inline bool coll_dgram_info_get(opal_info_t *info, const char *key, char *value,
                                       size_t bytes)
{
    int found = false;
    opal_info_get(info, key, (int)bytes - 1, value, &found);
    return found;
}

static inline coll_dgram_cxx_dispatch_t **coll_dgram_cxx_dispatch_of(ompi_errhandler_t *handler)
{
    return handler->eh_lang == OMPI_ERRHANDLER_LANG_CXX ? &handler->eh_cxx_dispatch_fn : NULL;
}

/* This process as an entry in a list of members, no longer than any other. The caller frees it. */
static inline void *coll_dgram_pack_self(int32_t *length)
{
    ompi_proc_t self = *ompi_proc_local();
    self.super.proc_hostname = NULL;
    void *entry = NULL;
    opal_buffer_t *buffer = OBJ_NEW(opal_buffer_t);
    if (buffer == NULL) {
        return NULL;
    }
    if (ompi_proc_pack(&(ompi_proc_t *){&self}, 1, buffer) == OMPI_SUCCESS) {
        (void)opal_dss.unload(buffer, &entry, length);
    }
    OBJ_RELEASE(buffer);
    return entry;
}

/* Only a communicator made from groups needs it. */
static inline void *coll_dgram_pack_members(ompi_group_t *group __attribute__((unused)),
                                            size_t *bytes)
{
    *bytes = 0;
    return NULL;
}

static inline bool coll_dgram_comm_is_from_group(const ompi_communicator_t *comm
                                                 __attribute__((unused)))
{
    return false;
}

#define COLL_DGRAM_RECEIVE_CALLBACK(name, descriptor)             \
    void name(mca_btl_base_module_t *btl __attribute__((unused)), \
              mca_btl_base_tag_t tag __attribute__((unused)),     \
              mca_btl_base_descriptor_t *(descriptor), void *data __attribute__((unused)))

#define COLL_DGRAM_PASS_ON(callbacks, descriptor) (callbacks)[tag](btl, tag, descriptor, data)

static inline uint32_t coll_dgram_comm_index(const ompi_communicator_t *comm)
{
    return comm->c_contextid;
}

static inline coll_dgram_cid_t coll_dgram_comm_cid(const ompi_communicator_t *comm)
{
    return (coll_dgram_cid_t){0, comm->c_contextid};
}

#endif

/*
 * The contexts of communicator constructors. libmpi exports their classes but not their layouts,
 * so these restate them, and coll/dgram stays out if a class is not of the size expected.
 */
extern opal_class_t ompi_comm_cid_context_t_class;
extern opal_class_t ompi_comm_allreduce_context_t_class;
extern opal_class_t ompi_comm_idup_with_info_context_t_class;

/* The members of a new communicator agree on its context id, and then that all have set it up. */
typedef struct coll_dgram_agreement {
    opal_object_t super;
    ompi_communicator_t *created;
    void *unused_handle;
    ompi_communicator_t *parent;
    void *unused_pointers[2];
    int highest_cid;
    int own_cid;
#if OMPI_MAJOR_VERSION >= 5 && OPAL_ENABLE_FT_MPI
    int unused_epoch;
#endif
    int unused_start;
    int own_consent;
    int common_consent;
    int leader;
    int unused_numbers[2];
    int ready; /* the last round takes its minimum, in place, and Open MPI ignores the result */
    void *unused_port;
    bool unused_flag;
    int unused_tag;
    const char *runtime_tag; /* NULL unless two groups' leaders talk through the runtime */
} coll_dgram_agreement_t;

/* One round of an agreement that is more than a single MPI_Iallreduce. */
typedef struct coll_dgram_round {
    opal_object_t super;
    const int *contribution;
    void *unused_pointers[3];
    coll_dgram_agreement_t *agreement;
    int *partials;
    int unused_peers[3];
} coll_dgram_round_t;

typedef struct coll_dgram_idup {
    opal_object_t super;
    ompi_communicator_t *parent;
    ompi_communicator_t *created;
} coll_dgram_idup_t;

#endif
