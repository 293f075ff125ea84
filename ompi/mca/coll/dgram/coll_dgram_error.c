/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_error.h"

#include "ompi/attribute/attribute.h"
#include "ompi/errhandler/errcode.h"
#include "ompi/mca/coll/dgram/coll_dgram_stack.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/dgram/util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INTERCOMM_CREATE "MPI_Intercomm_create"

coll_dgram_error_t *_Atomic coll_dgram_newest_error;

static ompi_errhandler_t *const fatal_handlers[] = {COLL_DGRAM_FATAL_HANDLERS};
#define FATAL_HANDLER_COUNT (sizeof(fatal_handlers) / sizeof(fatal_handlers[0]))

static int error_class;
static const coll_dgram_error_t *_Atomic aliased;
static atomic_int alias;
static ompi_errhandler_t stock_fatal;
static MPI_Comm_errhandler_function *stock_return;

static _Noreturn void end_job(const char *why)
{
    opal_output(0, "coll/dgram: %s", why);
    mca_btl_dgram_end_children();
    ompi_mpi_abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void coll_dgram_out_of_memory(void)
{
    end_job("out of memory");
}

void *coll_dgram_must_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (memory == NULL) {
        coll_dgram_out_of_memory();
    }
    return memory;
}

void coll_dgram_error_abort(const coll_dgram_error_t *error)
{
    if (error->loss != NULL) {
        mca_btl_dgram_abort(error->loss);
    }
    end_job(error->text);
}

const coll_dgram_error_t *coll_dgram_error_find(int code)
{
    const coll_dgram_error_t *error = code == MPI_SUCCESS ? NULL : coll_dgram_newest_error;
    while (error != NULL && error->code != code) {
        error = error->older;
    }
    return error;
}

int coll_dgram_error_alias(const coll_dgram_error_t *error, int code)
{
    if (code != error->code && atomic_exchange(&aliased, error) != error) {
        ompi_mpi_errcode_t *entry = opal_pointer_array_get_item(&ompi_mpi_errcodes, code);
        entry->cls = error_class;
        memcpy(entry->errstring, error->text, sizeof(entry->errstring));
        alias = code;
    }
    return code;
}

void coll_dgram_error_report(const coll_dgram_error_t *error, char text[MPI_MAX_ERROR_STRING])
{
    dgram_text_t report = {0};
    if (error->loss != NULL) {
        dgram_text_add(&report, "rank %u reports: ", OPAL_PROC_MY_NAME.vpid);
    }
    dgram_text_add(&report, "%s", error->text);
    memcpy(text, report.chars, MPI_MAX_ERROR_STRING - 1);
    text[MPI_MAX_ERROR_STRING - 1] = '\0';
}

bool coll_dgram_handler_is_fatal(const ompi_errhandler_t *handler)
{
    for (size_t i = 0; i < FATAL_HANDLER_COUNT; i++) {
        if (handler == fatal_handlers[i]) {
            return true;
        }
    }
    return false;
}

/* Open MPI 4.1's MPI_Intercomm_create calls every error MPI_ERR_INTERN, but lets us correct it. */
static void restore_real_code(int *code, const char *function)
{
    if (*code == MPI_ERR_INTERN && function != NULL && strcmp(function, INTERCOMM_CREATE) == 0) {
        *code = coll_dgram_newest_error->code;
    }
}

static void abort_if_ours(int code)
{
    const coll_dgram_error_t *error = code == alias ? aliased : coll_dgram_error_find(code);
    if (error != NULL) {
        coll_dgram_error_abort(error);
    }
}

/* Defines `name`, which runs before `stock`. A handler's third argument names the MPI function. */
#define DEFINE_HANDLER(name, object_type, stock, fatal)                                            \
    static void name(object_type *object, int *code, ...) /* NOLINT(bugprone-macro-parentheses) */ \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, code);                                                                 \
        const char *function = va_arg(arguments, const char *);                                    \
        va_end(arguments);                                                                         \
        if (code != NULL && coll_dgram_in_trouble()) {                                             \
            restore_real_code(code, function);                                                     \
            if (fatal) {                                                                           \
                abort_if_ours(*code);                                                              \
            }                                                                                      \
        }                                                                                          \
        (stock)(object, code, function, NULL);                                                     \
    }

DEFINE_HANDLER(fatal_on_comm, MPI_Comm, stock_fatal.eh_comm_fn, true)
DEFINE_HANDLER(fatal_on_window, MPI_Win, stock_fatal.eh_win_fn, true)
DEFINE_HANDLER(fatal_on_file, MPI_File, stock_fatal.eh_file_fn, true)
DEFINE_HANDLER(return_on_comm, MPI_Comm, stock_return, false)

/* A C handler has no use for its Fortran slot, so the user's function is kept there. */
DEFINE_HANDLER(users_on_comm, MPI_Comm,
               (MPI_Comm_errhandler_function *)(void (*)(void))(*object)->error_handler->eh_fort_fn,
               false)

/* A Fortran handler is in the C slot too. It is not told which function has failed. */
static void users_in_fortran(MPI_Fint *handle, MPI_Fint *code, ...)
{
    coll_dgram_function_t create = coll_dgram_function_find("P" INTERCOMM_CREATE);
    int real_code = *code;
    if (coll_dgram_in_trouble() && coll_dgram_called_from(&create, 1)) {
        restore_real_code(&real_code, INTERCOMM_CREATE);
    }
    *code = real_code;
    const ompi_communicator_t *comm = opal_pointer_array_get_item(&ompi_comm_f_to_c_table, *handle);
    ((ompi_errhandler_fortran_handler_fn_t *)(void (*)(void))comm->error_handler->eh_comm_fn)(
        handle, code);
}

/* One function of the C++ bindings calls all their communicators' handlers. */
static coll_dgram_cxx_dispatch_t *_Atomic stock_cxx_dispatch;

static void dispatch_to_cxx(void *comm, int *code, const char *function,
                            ompi_errhandler_generic_handler_fn_t *handler)
{
    if (coll_dgram_in_trouble()) {
        restore_real_code(code, function);
    }
    stock_cxx_dispatch(comm, code, function, handler);
}

static void correct_in_c(ompi_errhandler_t *handler)
{
    MPI_Comm_errhandler_function *stock = handler->eh_comm_fn;
    if (stock != users_on_comm) {
        handler->eh_fort_fn = (ompi_errhandler_fortran_handler_fn_t *)(void (*)(void))stock;
        atomic_thread_fence(memory_order_release);
        handler->eh_comm_fn = users_on_comm;
    }
}

static void correct_in_cxx(coll_dgram_cxx_dispatch_t **slot)
{
    coll_dgram_cxx_dispatch_t *stock = slot == NULL ? NULL : *slot;
    if (stock != NULL && stock != dispatch_to_cxx) {
        stock_cxx_dispatch = stock;
        *slot = dispatch_to_cxx;
    }
}

void coll_dgram_handler_correct(ompi_errhandler_t *handler)
{
    if (COLL_DGRAM_RPROCS_REPORTS || handler == &ompi_mpi_errors_return.eh ||
        coll_dgram_handler_is_fatal(handler)) {
        return;
    }
    if (handler->eh_lang == OMPI_ERRHANDLER_LANG_C) {
        correct_in_c(handler);
    } else if (handler->eh_lang == OMPI_ERRHANDLER_LANG_FORTRAN) {
        handler->eh_fort_fn = users_in_fortran;
    } else {
        correct_in_cxx(coll_dgram_cxx_dispatch_of(handler));
    }
}

/* A lost peer then ends the job with the BTL's full message, not with a bare error string. */
static void hook_handlers(void)
{
    ompi_errhandler_t *fatal = &ompi_mpi_errors_are_fatal.eh;
    if (fatal->eh_comm_fn == fatal_on_comm) {
        return;
    }
    stock_fatal = *fatal;
    stock_return = ompi_mpi_errors_return.eh.eh_comm_fn;
    atomic_thread_fence(memory_order_release);
    fatal->eh_comm_fn = fatal_on_comm;
    fatal->eh_win_fn = fatal_on_window;
    fatal->eh_file_fn = fatal_on_file;
    ompi_mpi_errors_return.eh.eh_comm_fn = return_on_comm;
}

/* MPI_Add_error_code itself refuses to run inside MPI_Finalize, where a peer can still be lost. */
static int add_code(const char *text)
{
    if (!coll_dgram_in_trouble()) {
        static const char class_text[MPI_MAX_ERROR_STRING] = "dgram: a peer was lost";
        error_class = ompi_mpi_errclass_add();
        ompi_mpi_errnum_add_string(error_class, class_text, MPI_MAX_ERROR_STRING);
        hook_handlers();
    }
    int code = ompi_mpi_errcode_add(error_class);
    ompi_mpi_errnum_add_string(code, text, MPI_MAX_ERROR_STRING);
    ompi_communicator_t *world = MPI_COMM_WORLD;
    if (world->c_keyhash != NULL) {
        ompi_attr_set_fint(COMM_ATTR, world, &world->c_keyhash, MPI_LASTUSEDCODE,
                           ompi_mpi_errcode_lastused, true);
    }
    return code;
}

const coll_dgram_error_t *coll_dgram_error_get(const char *text, const mca_btl_dgram_loss_t *loss)
{
    coll_dgram_error_t *error;
    for (error = coll_dgram_newest_error; error != NULL; error = error->older) {
        /* Ranks of different connected jobs can have the same description. */
        if (error->loss == loss && strncmp(error->text, text, sizeof(error->text) - 1) == 0) {
            return error;
        }
    }
    error = coll_dgram_must_allocate(sizeof(*error));
    snprintf(error->text, sizeof(error->text), "%s", text);
    error->loss = loss;
    error->code = add_code(error->text);
    error->older = coll_dgram_newest_error;
    coll_dgram_newest_error = error;
    return error;
}

void coll_dgram_error_close(void)
{
    aliased = NULL;
    coll_dgram_error_t *error = atomic_exchange(&coll_dgram_newest_error, NULL);
    while (error != NULL) {
        coll_dgram_error_t *older = error->older;
        free(error);
        error = older;
    }
}
