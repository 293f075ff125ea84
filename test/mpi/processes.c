/* SPDX-License-Identifier: BSD-3-Clause */

/* Jobs that grow and shrink, and ranks that fork or take signals. */
#include "test/mpi/window.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static long meetings(void)
{
    const char *setting = getenv("MEETINGS");
    REQUIRE(setting != NULL);
    return strtol(setting, NULL, 10);
}

static void pass_round(MPI_Comm comm, size_t bytes, uint64_t seed)
{
    int rank;
    int size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int before = (rank + size - 1) % size;
    uint8_t *buffer = allocate(bytes);
    pattern_fill(buffer, bytes, seed + (uint64_t)rank);
    MPI_Sendrecv_replace(buffer, (int)bytes, MPI_BYTE, (rank + 1) % size, 0, before, 0, comm,
                         MPI_STATUS_IGNORE);
    pattern_check(buffer, bytes, seed + (uint64_t)before);
    free(buffer);
}

/* Messages and a window among both sides, and then a parting. */
static void meet(MPI_Comm inter, int high)
{
    MPI_Comm all;
    MPI_Intercomm_merge(inter, high, &all);
    pass_round(all, 8, 1);
    pass_round(all, MIB, 2);
    window_t window = window_open(MPI_WIN_FLAVOR_CREATE, all, sizeof(int));
    MPI_Win_fence(0, window.win);
    MPI_Put(&window.rank, 1, MPI_INT, (window.rank + 1) % window.size, 0, 1, MPI_INT, window.win);
    MPI_Win_fence(0, window.win);
    REQUIRE(*(const int *)(void *)window.memory == (window.rank + window.size - 1) % window.size);
    window_close(&window);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&inter);
}

static MPI_Comm spawn_two(const char *scenario)
{
    char *arguments[] = {(char *)scenario, NULL};
    char program[PATH_MAX] = "";
    REQUIRE(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    MPI_Comm children;
    MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, WORLD, &children, MPI_ERRCODES_IGNORE);
    return children;
}

static MPI_Comm parents(void)
{
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    return comm;
}

/* The parents outlive their children by more than peer_timeout, and must not miss them. */
static void spawn(void)
{
    size_t descriptors = 0;
    for (int i = 0; i < meetings(); i++) {
        meet(spawn_two("spawned"), 0);
        descriptors = i == 0 ? open_descriptors() : descriptors;
    }
    REQUIRE(open_descriptors() <= descriptors + 1);
    for (int i = 0; i < 12; i++) {
        sleep_seconds(0.1);
        pass_round(WORLD, 8, 3);
    }
}

static void spawned(void)
{
    meet(parents(), 1);
}

/* Two jobs, which share nothing but the name of a port. */
static void accept_again_and_again(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other = spawn_two("connect");
    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
    }
    MPI_Bcast(port, sizeof port, MPI_CHAR, world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL, other);
    MPI_Comm_disconnect(&other);
    for (int i = 0; i < meetings(); i++) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
        meet(other, 0);
    }
    if (world_rank == 0) {
        MPI_Close_port(port);
    }
}

static void connect_again_and_again(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm other = parents();
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, other);
    MPI_Comm_disconnect(&other);
    for (int i = 0; i < meetings(); i++) {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other);
        meet(other, 1);
    }
}

static void await_child(pid_t child)
{
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* One child stays, with copies of every descriptor; others exit, or run a program, in mid-transfer.
 */
static void forks(void)
{
    int leash[2];
    REQUIRE(pipe2(leash, O_CLOEXEC) == 0);
    pass_round(WORLD, 8, 1);
    pid_t lodger = fork();
    if (lodger == 0) {
        char byte;
        close(leash[1]);
        _exit(read(leash[0], &byte, 1) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    const size_t bytes = 4 * MIB;
    uint8_t *buffer = allocate(bytes);
    for (uint64_t round = 0; round < 10; round++) {
        MPI_Request request;
        pattern_fill(buffer, bytes, world_rank == 0 ? round : round + 1);
        MPI_Ibcast(buffer, (int)bytes, MPI_BYTE, 0, WORLD, &request);
        pass_round(WORLD, 8, round);
        pid_t child = fork();
        if (child == 0) {
            exit(EXIT_SUCCESS);
        }
        await_child(child);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        pattern_check(buffer, bytes, round);
    }
    /* A program that the rank starts inherits none of dgram's sockets or timers. */
    REQUIRE(system("! ss -Huap | grep -q \"pid=$$,\" && ! ls -l /proc/$$/fd | grep -q timerfd") ==
            0);
    close(leash[1]);
    await_child(lodger);
    close(leash[0]);
    free(buffer);
}

static volatile sig_atomic_t signals_taken;

static void count_signal(int number)
{
    (void)number;
    signals_taken++;
}

/* As a profiler would, and without SA_RESTART. The signals go on through MPI_Finalize. */
static void signals(void)
{
    const struct sigaction action = {.sa_handler = count_signal};
    const struct itimerval often = {{0, 200}, {0, 200}};
    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (uint64_t round = 0; round < 200; round++) {
        pass_round(WORLD, round % 10 == 0 ? MIB : 100, round);
    }
    REQUIRE(signals_taken > 10);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"spawn", spawn},
        {"spawned", spawned},
        {"accept", accept_again_and_again},
        {"connect", connect_again_and_again},
        {"forks", forks},
        {"signals", signals},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
