/* SPDX-License-Identifier: BSD-3-Clause */

/* Only MPI's own interface and the C library are safe here, so the message is in no help file. */
#include "opal/mca/btl/dgram/btl_dgram_version.h"

#include "opal_config.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_first_on_host(void)
{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    return local_rank == NULL || strcmp(local_rank, "0") == 0;
}

static void explain(const char *built_for, const char *running)
{
    static bool explained;
    char host[MPI_MAX_PROCESSOR_NAME] = "";
    if (explained || !is_first_on_host()) {
        return;
    }
    explained = true;
    (void)gethostname(host, sizeof host - 1);
    (void)dprintf(STDERR_FILENO,
                  "dgram will not be used on %s: it was built for %s, but this is %s. "
                  "Build it again with this Open MPI's mpicc.\n",
                  host, built_for, running);
}

bool mca_btl_dgram_fits_open_mpi(void)
{
    char built_for[MPI_MAX_LIBRARY_VERSION_STRING];
    char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    (void)snprintf(built_for, sizeof built_for, "Open MPI v%d.%d.%d%s", OMPI_MAJOR_VERSION,
                   OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION, OMPI_GREEK_VERSION);
    (void)PMPI_Get_library_version(running, &length);
    running[strcspn(running, ",")] = '\0';
    if (strcmp(running, built_for) != 0) {
        explain(built_for, running);
        return false;
    }
    return true;
}
