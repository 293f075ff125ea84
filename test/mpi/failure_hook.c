/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds a moment inside an MPI call, by standing in front of the PML as a profiler would. */
#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/errhandler/errhandler.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "test/mpi/failure.h"

static mca_pml_base_module_t beneath;
static void (*before_send)(void);

static int send_now(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                    mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    before_send();
    return beneath.pml_send(buffer, count, type, peer, tag, mode, comm);
}

static int start_send(const void *buffer, size_t count, ompi_datatype_t *type, int peer, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **request)
{
    before_send();
    return beneath.pml_isend(buffer, count, type, peer, tag, mode, comm, request);
}

void call_before_each_send(void (*function)(void))
{
    before_send = function;
    beneath = mca_pml;
    mca_pml.pml_send = send_now;
    mca_pml.pml_isend = start_send;
}

static mca_pml_base_module_add_procs_fn_t add_procs_at_once;
static double add_procs_delay;

static int add_procs_late(ompi_proc_t **procs, size_t count)
{
    sleep_seconds(add_procs_delay);
    return add_procs_at_once(procs, count);
}

void delay_learning_addresses(double seconds)
{
    add_procs_delay = seconds;
    add_procs_at_once = mca_pml.pml_add_procs;
    mca_pml.pml_add_procs = add_procs_late;
}

uint64_t place_in_matching_order(MPI_Request receive)
{
    return ((mca_pml_base_request_t *)receive)->req_sequence;
}

#if OMPI_MAJOR_VERSION < 5
static void dispatch(void *comm, int *code, const char *function,
                     ompi_errhandler_generic_handler_fn_t *handler)
{
    handler(comm, code, function);
}
#endif

void disguise_handler(MPI_Errhandler handler, handler_form_t form)
{
    if (form == HANDLER_IN_FORTRAN) {
        handler->eh_lang = OMPI_ERRHANDLER_LANG_FORTRAN;
    } else if (form == HANDLER_THAT_THROWS) {
        handler->eh_mpi_object_type = OMPI_ERRHANDLER_TYPE_PREDEFINED;
        handler->eh_fort_fn = NULL;
    }
#if OMPI_MAJOR_VERSION < 5
    if (form == HANDLER_IN_CXX) {
        handler->eh_lang = OMPI_ERRHANDLER_LANG_CXX;
        handler->eh_cxx_dispatch_fn = dispatch;
    }
#endif
}
