/* SPDX-License-Identifier: BSD-3-Clause */

/* Traffic for networks that are odd, or that change under it. */
#include "test/mpi/support.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define STREAM_SECONDS_MAX 30

static char *program;

static void exchange_among(MPI_Comm comm, size_t bytes)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    uint8_t *out = allocate(bytes);
    uint8_t *in = allocate(bytes * (size_t)size);
    MPI_Request *requests = allocate(2 * (size_t)size * sizeof(MPI_Request));
    pattern_fill(out, bytes, (uint64_t)rank);
    for (int peer = 0; peer < size; peer++) {
        MPI_Irecv(in + bytes * (size_t)peer, (int)bytes, MPI_BYTE, peer, 0, comm, &requests[peer]);
        MPI_Isend(out, (int)bytes, MPI_BYTE, peer, 0, comm, &requests[size + peer]);
    }
    MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
    for (int peer = 0; peer < size; peer++) {
        pattern_check(in + bytes * (size_t)peer, bytes, (uint64_t)peer);
    }
    free(requests);
    free(in);
    free(out);
}

static void greet(void)
{
    exchange_among(WORLD, 4 * KIB);
}

static void exchange(void)
{
    exchange_among(WORLD, 8);
    exchange_among(WORLD, MIB);
}

/* Only rank 0 speaks, so that only it can complain. */
static void one_way(void)
{
    if (world_rank == 0) {
        MPI_Ssend(NULL, 0, MPI_BYTE, 1, 0, WORLD);
    } else if (world_rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void touch(const char *name)
{
    FILE *file = fopen(name, "w");
    REQUIRE(file != NULL && fclose(file) == 0);
}

/* Makes the file "started", and goes on until there is one called "stop". */
static void stream(void)
{
    double start = seconds_now();
    double longest = 0;
    for (int round = 0, going = 1; going; round++) {
        double before = seconds_now();
        exchange_among(WORLD, MIB);
        going = access("stop", F_OK) != 0;
        MPI_Bcast(&going, 1, MPI_INT, 0, WORLD);
        double taken = seconds_now() - before;
        longest = taken > longest ? taken : longest;
        REQUIRE(before - start < STREAM_SECONDS_MAX);
        if (round == 1) {
            touch("started");
        }
    }
    if (world_rank == 0) {
        printf("longest round: %.0f ms\n", longest * 1e3);
    }
}

/* Outlasts the connect_timeout that the test sets, before any rank has sent a message. */
static void blackout(void)
{
    if (world_rank == 0) {
        lab("cut name=blackout");
        touch("dark");
        sleep_seconds(1);
        lab("mend blackout");
    }
    while (access("dark", F_OK) != 0) {
        sleep_seconds(0.01);
    }
    greet();
}

static void no_thread(void)
{
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks != NULL);
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;) {
        char text[512];
        snprintf(text, sizeof text, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(text, "r");
        if (file != NULL) {
            REQUIRE(fgets(text, sizeof text, file) == NULL || strcmp(text, "dgram\n") != 0);
            fclose(file);
        }
    }
    closedir(tasks);
}

static void meet(MPI_Comm other, bool second)
{
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Intercomm_merge(other, second, &both);
    exchange_among(both, 4 * KIB);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&other);
}

/* Starts $CHILDREN ranks, on h2 and then h3, after running the lab command $BEFORE_SPAWN if set. */
static void spawn(void)
{
    const char *children = getenv("CHILDREN");
    const char *command = getenv("BEFORE_SPAWN");
    REQUIRE(children != NULL);
    if (world_rank == 0 && command != NULL) {
        lab("%s", command);
    }
    char *arguments[] = {"child", NULL};
    int count = strcmp(children, "1") == 0 ? 1 : 2;
    MPI_Info places;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Info_create(&places);
    MPI_Info_set(places, "host", count == 1 ? "h2" : "h2,h3");
    MPI_Info_set(places, "map_by", "node");
    MPI_Comm_spawn(program, arguments, count, places, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&places);
    meet(other, false);
}

static void child(void)
{
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_get_parent(&parent);
    meet(parent, true);
}

static void print_variable(MPI_T_pvar_session session, int index)
{
    char name[256];
    int length = sizeof name;
    int unused = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_T_enum values = MPI_T_ENUM_NULL;
    if (MPI_T_pvar_get_info(index, name, &length, &unused, &unused, &type, &values, NULL, NULL,
                            &unused, &unused, &unused, &unused) != MPI_SUCCESS ||
        strncmp(name, "btl_dgram_", strlen("btl_dgram_")) != 0) {
        return;
    }
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    unsigned long long value = 0;
    REQUIRE(type == MPI_UNSIGNED_LONG_LONG);
    REQUIRE(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &unused) == MPI_SUCCESS);
    exchange_among(WORLD, 8);
    REQUIRE(MPI_T_pvar_read(session, handle, &value) == MPI_SUCCESS);
    MPI_T_pvar_handle_free(session, &handle);
    if (world_rank == 0) {
        printf("%s=%llu\n", name, value);
    }
}

/* Prints each of dgram's performance variables, as read around one small exchange. */
static void variables(void)
{
    int count = 0;
    MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
    REQUIRE(MPI_T_init_thread(MPI_THREAD_SINGLE, &count) == MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_get_num(&count);
    for (int index = 0; index < count; index++) {
        print_variable(session, index);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"greet", greet},   {"exchange", exchange}, {"one_way", one_way},
        {"stream", stream}, {"blackout", blackout}, {"no_thread", no_thread},
        {"spawn", spawn},   {"child", child},       {"variables", variables},
    };
    program = argv[0];
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
