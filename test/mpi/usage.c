/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/usage.h"

#include "test/mpi/heap.h"
#include "test/mpi/support.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define DESCRIPTORS_MAX 128

static MPI_T_pvar_session session;
static MPI_T_pvar_handle handle;

void usage_open(void)
{
    int provided;
    int index;
    int count;
    REQUIRE(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) == MPI_SUCCESS);
    REQUIRE(MPI_T_pvar_get_index("btl_dgram_idle_bytes", MPI_T_PVAR_CLASS_SIZE, &index) ==
            MPI_SUCCESS);
    REQUIRE(MPI_T_pvar_session_create(&session) == MPI_SUCCESS);
    REQUIRE(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS);
}

void usage_close(void)
{
    MPI_T_pvar_handle_free(session, &handle);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static size_t idle_bytes(void)
{
    unsigned long long bytes = 0;
    REQUIRE(MPI_T_pvar_read(session, handle, &bytes) == MPI_SUCCESS);
    return bytes;
}

static bool is_connected_udp(int descriptor, struct sockaddr_storage *own)
{
    int type = 0;
    struct sockaddr_storage partner;
    *own = (struct sockaddr_storage){0};
    return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
           type == SOCK_DGRAM &&
           getpeername(descriptor, (struct sockaddr *)&partner, &(socklen_t){sizeof partner}) ==
               0 &&
           getsockname(descriptor, (struct sockaddr *)own, &(socklen_t){sizeof *own}) == 0;
}

static size_t ports_with_a_shortcut(void)
{
    static struct sockaddr_storage ports[DESCRIPTORS_MAX];
    size_t count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS_MAX; descriptor++) {
        bool another = is_connected_udp(descriptor, &ports[count]);
        for (size_t i = 0; another && i < count; i++) {
            another = memcmp(&ports[i], &ports[count], sizeof *ports) != 0;
        }
        count += another;
    }
    return count;
}

static size_t resident_bytes(void)
{
    char line[128];
    char *resident;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file != NULL && fgets(line, sizeof(line), file) != NULL && fclose(file) == 0);
    strtoul(line, &resident, 10);
    return strtoul(resident, NULL, 10) * (size_t)getpagesize();
}

/* The background thread goes on working, so what is taken off is read first, or read twice. */
usage_t usage_now(void)
{
    size_t shortcuts = ports_with_a_shortcut();
    usage_t usage = {.descriptors = open_descriptors() - shortcuts, .resident = resident_bytes()};
    do {
        usage.idle = idle_bytes();
        usage.heap = heap_bytes() - usage.idle;
    } while (usage.idle != idle_bytes());
    return usage;
}
