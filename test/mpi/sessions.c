/* SPDX-License-Identifier: BSD-3-Clause */

/* MPI sessions, back to back, each of which starts Open MPI afresh, and ways to exit after them. */
#include "test/mpi/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if OMPI_MAJOR_VERSION >= 5

#define TURNS 3
#define EMPTY_SESSIONS 4

/* Long enough for the other ranks to be starting their next session. */
#define STRAGGLE_SECONDS 0.2

static MPI_Session start_session(void)
{
    MPI_Session session;
    REQUIRE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    return session;
}

static void end_session(MPI_Session session)
{
    REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
}

/* Returns this process's rank. */
static int add_up(MPI_Session session, int turn)
{
    MPI_Group group;
    MPI_Comm comm;
    int rank;
    int size;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int sum = turn;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    REQUIRE(sum == turn * size);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    return rank;
}

/* The child runs its parent's exit handlers. */
static void fork_and_exit(void)
{
    pid_t child = fork();
    if (child == 0) {
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void overlap(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        MPI_Session session = start_session();
        if (add_up(session, turn + 1) == turn) {
            sleep_seconds(STRAGGLE_SECONDS);
        }
        end_session(session);
        for (int i = 0; i < EMPTY_SESSIONS; i++) {
            end_session(start_session());
        }
        fork_and_exit();
    }
}

static void one_session(void)
{
    MPI_Session session = start_session();
    add_up(session, 1);
    end_session(session);
}

static void quick(void)
{
    one_session();
    quick_exit(EXIT_SUCCESS);
}

static void desert(void)
{
    one_session();
    start_session();
}

static MPI_Session last_session;

static void end_last_session(void)
{
    add_up(last_session, 3);
    end_session(last_session);
}

/* The second of two ends in an exit handler that runs after dgram's. */
static void late_end(void)
{
    REQUIRE(atexit(end_last_session) == 0);
    one_session();
    last_session = start_session();
}

/* The same, but the second falls back to tcp, which has other ports by then. */
static void late_end_on_tcp(void)
{
    REQUIRE(atexit(end_last_session) == 0);
    one_session();
    REQUIRE(setenv("OMPI_MCA_btl_dgram_exclusivity", "50", 1) == 0);
    REQUIRE(setenv("OMPI_MCA_btl_tcp_port_min_v4", "3000", 1) == 0);
    last_session = start_session();
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"overlap", overlap},
        {"quick", quick},
        {"desert", desert},
        {"late_end", late_end},
        {"late_end_on_tcp", late_end_on_tcp},
    };
    const char *name = argc > 1 ? argv[1] : "overlap";
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (strcmp(name, scenarios[i].name) == 0) {
            scenarios[i].run();
            return EXIT_SUCCESS;
        }
    }
    fail("there is no scenario %s", name);
}

#else

int main(void)
{
    fail("this Open MPI has no sessions");
}

#endif
