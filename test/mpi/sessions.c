/* SPDX-License-Identifier: BSD-3-Clause */

/* MPI sessions, one after another, each of which starts Open MPI afresh. */
#include "test/mpi/support.h"

#include <stdlib.h>

#if OMPI_MAJOR_VERSION >= 5

static void add_up_in_a_session(int turn)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int size;
    REQUIRE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_size(comm, &size);
    int sum = turn;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(sum == turn * size);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
}

int main(void)
{
    for (int turn = 1; turn <= 3; turn++) {
        add_up_in_a_session(turn);
        /* Open MPI's own fence can hang if a session starts before the last has ended everywhere.
         */
        sleep_seconds(0.3);
    }
    return EXIT_SUCCESS;
}

#else

int main(void)
{
    fail("this Open MPI has no sessions");
}

#endif
