/* SPDX-License-Identifier: BSD-3-Clause */

/* Preloaded, this makes Open MPI pass for another release of itself. */
#include <mpi.h>
#include <stdio.h>

int PMPI_Get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v%d.%d.%d0, ident: x",
                          OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
    return MPI_SUCCESS;
}
