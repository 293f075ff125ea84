/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests and messages that the witness and the victim leave, in every state, across the fault. */
#include "test/mpi/failure.h"

#define PEER (WITNESS + VICTIM - world_rank)
#define RENDEZVOUS_COUNT (LARGE_COUNT * DEFAULT_SIZES_FACTOR)

enum {
    UNSENT_TAG,
    UNRECEIVED_TAG,
    DELIVERED_TAG,
    PROBED_TAG,
    BUFFERED_TAG,
    SELF_TAG
};
enum {
    UNMATCHED,
    CANCELLED,
    WILDCARD,
    RENDEZVOUS,
    PROBED_SEND,
    REQUEST_COUNT
};

static MPI_Comm comm;
static MPI_Request requests[REQUEST_COUNT];
static MPI_Request persistent;
static MPI_Message probed;
static int large[RENDEZVOUS_COUNT];
static int inbox[RENDEZVOUS_COUNT];

static bool is_involved(void)
{
    return world_rank == WITNESS || world_rank == VICTIM;
}

void leave_requests_pending(void)
{
    comm = duplicate(MPI_COMM_WORLD);
    if (!is_involved()) {
        return;
    }
    MPI_Irecv(NULL, 0, MPI_INT, PEER, UNSENT_TAG, comm, &requests[UNMATCHED]);
    MPI_Irecv(NULL, 0, MPI_INT, PEER, UNSENT_TAG, comm, &requests[CANCELLED]);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, UNSENT_TAG, comm, &requests[WILDCARD]);
    MPI_Isend(large, RENDEZVOUS_COUNT, MPI_INT, PEER, UNRECEIVED_TAG, comm, &requests[RENDEZVOUS]);
    MPI_Recv_init(NULL, 0, MPI_INT, PEER, UNSENT_TAG, comm, &persistent);
    MPI_Start(&persistent);

    MPI_Request freed;
    MPI_Irecv(NULL, 0, MPI_INT, PEER, UNSENT_TAG, comm, &freed);
    MPI_Request_free(&freed);
    MPI_Isend(large, RENDEZVOUS_COUNT, MPI_INT, PEER, UNRECEIVED_TAG, comm, &freed);
    MPI_Request_free(&freed);

    MPI_Bsend(large, RENDEZVOUS_COUNT, MPI_INT, PEER, BUFFERED_TAG, comm);
    MPI_Send(&world_rank, 1, MPI_INT, PEER, DELIVERED_TAG, comm);
    MPI_Isend(large, RENDEZVOUS_COUNT, MPI_INT, PEER, PROBED_TAG, comm, &requests[PROBED_SEND]);
    MPI_Mprobe(PEER, PROBED_TAG, comm, &probed, MPI_STATUS_IGNORE);
}

static void check_waitall(void)
{
    /* MPI_Waitall must not wait for this one, nor report it as anything but pending. */
    MPI_Request all[REQUEST_COUNT + 1];
    MPI_Status statuses[REQUEST_COUNT + 1];
    MPI_Irecv(NULL, 0, MPI_INT, world_rank, SELF_TAG, comm, &all[REQUEST_COUNT]);
    for (int i = 0; i < REQUEST_COUNT; i++) {
        all[i] = requests[i];
    }
    REQUIRE(MPI_Cancel(&all[CANCELLED]) == MPI_SUCCESS);
    REQUIRE(MPI_Waitall(REQUEST_COUNT + 1, all, statuses) == MPI_ERR_IN_STATUS);
    for (int i = 0; i < REQUEST_COUNT; i++) {
        require_loss("a request left pending", statuses[i].MPI_ERROR);
    }
    REQUIRE(statuses[REQUEST_COUNT].MPI_ERROR == MPI_ERR_PENDING);
    MPI_Send(NULL, 0, MPI_INT, world_rank, SELF_TAG, comm);
    REQUIRE(MPI_Wait(&all[REQUEST_COUNT], MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

/* Its receive is from a live rank, and must not stay posted to take a later message. */
static void check_sendrecv(bool replace)
{
    int left_behind = -1;
    int sent = 1;
    int arrived = 0;
    require_loss("Sendrecv",
                 replace ? MPI_Sendrecv_replace(&left_behind, 1, MPI_INT, PEER, 0, world_rank,
                                                SELF_TAG, comm, MPI_STATUS_IGNORE)
                         : MPI_Sendrecv(&sent, 1, MPI_INT, PEER, 0, &left_behind, 1, MPI_INT,
                                        world_rank, SELF_TAG, comm, MPI_STATUS_IGNORE));
    MPI_Send(&sent, 1, MPI_INT, world_rank, SELF_TAG, comm);
    REQUIRE(left_behind == -1);
    REQUIRE(MPI_Recv(&arrived, 1, MPI_INT, MPI_ANY_SOURCE, SELF_TAG, comm, MPI_STATUS_IGNORE) ==
            MPI_SUCCESS);
    REQUIRE(arrived == sent);
    require_loss("Sendrecv from nobody", MPI_Sendrecv(&sent, 1, MPI_INT, PEER, 0, NULL, 0, MPI_INT,
                                                      MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE));
}

void check_pending_requests(void)
{
    if (!is_involved()) {
        return;
    }
    for (int i = 0; i < 2; i++) {
        require_loss("a persistent request", MPI_Wait(&persistent, MPI_STATUS_IGNORE));
        REQUIRE(MPI_Start(&persistent) == MPI_SUCCESS);
    }
    REQUIRE(MPI_Request_free(&persistent) == MPI_SUCCESS);
    check_waitall();

    int delivered = -1;
    REQUIRE(MPI_Recv(&delivered, 1, MPI_INT, PEER, DELIVERED_TAG, comm, MPI_STATUS_IGNORE) ==
            MPI_SUCCESS);
    REQUIRE(delivered == PEER);
    require_loss("Mrecv of half a message",
                 MPI_Mrecv(inbox, RENDEZVOUS_COUNT, MPI_INT, &probed, MPI_STATUS_IGNORE));
    require_loss("Recv of half a message",
                 MPI_Recv(inbox, RENDEZVOUS_COUNT, MPI_INT, MPI_ANY_SOURCE, UNRECEIVED_TAG, comm,
                          MPI_STATUS_IGNORE));
    check_sendrecv(false);
    check_sendrecv(true);

    void *buffer;
    int bytes;
    REQUIRE(MPI_Buffer_detach(&buffer, &bytes) == MPI_SUCCESS);
}
