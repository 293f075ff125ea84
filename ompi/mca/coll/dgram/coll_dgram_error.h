/* SPDX-License-Identifier: BSD-3-Clause */

/* The MPI error codes that stand for lost peers, and what the fatal handlers make of them. */
#ifndef MCA_COLL_DGRAM_ERROR_H
#define MCA_COLL_DGRAM_ERROR_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"
#include "opal/mca/btl/dgram/btl_dgram_loss.h"

#include <stdatomic.h>

/* Never changes once made, and lives until the component closes. */
typedef struct coll_dgram_error {
    struct coll_dgram_error *older;
    const mca_btl_dgram_loss_t *loss; /* NULL if another rank told us */
    int code;
    char text[MPI_MAX_ERROR_STRING];
} coll_dgram_error_t;

extern __attribute__((visibility("hidden"))) coll_dgram_error_t *_Atomic coll_dgram_newest_error;

/* The one test that a healthy job pays for. */
static inline bool coll_dgram_in_trouble(void)
{
    return OPAL_UNLIKELY(atomic_load(&coll_dgram_newest_error) != NULL);
}

/* Returns the error with this text and loss, making it if it is new. Calls must not overlap. */
const coll_dgram_error_t *coll_dgram_error_get(const char *text, const mca_btl_dgram_loss_t *loss);

/* NULL unless `code` is one of dgram's. */
const coll_dgram_error_t *coll_dgram_error_find(int code);

/* Ends the job, for an error that cannot be returned. */
_Noreturn void coll_dgram_error_abort(const coll_dgram_error_t *error);

/* Where only one predefined `code` is safe to return: gives it the error's class and text. */
int coll_dgram_error_alias(const coll_dgram_error_t *error, int code);

/* The error's text, as other ranks are to have it. */
void coll_dgram_error_report(const coll_dgram_error_t *error, char text[MPI_MAX_ERROR_STRING]);

bool coll_dgram_handler_is_fatal(const ompi_errhandler_t *handler);

/* Has a user's handler get the real code from MPI_Intercomm_create, as the predefined ones do. */
void coll_dgram_handler_correct(ompi_errhandler_t *handler);

/* Ends the job. Carrying on unguarded could hang it, or return success without data. */
_Noreturn void coll_dgram_out_of_memory(void);

/* Zeroed memory; ends the job if there is none. */
__attribute__((malloc, returns_nonnull)) void *coll_dgram_must_allocate(size_t bytes);

void coll_dgram_error_close(void);

#endif
