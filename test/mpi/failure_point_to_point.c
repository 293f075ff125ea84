/* SPDX-License-Identifier: BSD-3-Clause */

/* Trials of every way to send, receive and wait, between the witness and the victim. */
#include "test/mpi/failure.h"

enum {
    DATA_TAG,
    READY_TAG
};

#define PEER (WITNESS + VICTIM - world_rank)
#define TO_PEER trial->in, trial->items, trial->type, PEER, DATA_TAG, trial->comm
#define FROM(source) trial->out, trial->items, trial->type, source, DATA_TAG, trial->comm

static bool sends_now(trial_t *trial)
{
    fill_buffers(trial, 1);
    return (trial->round % 2 == 0) == (world_rank == WITNESS);
}

static int received(const trial_t *trial, int code)
{
    if (code == MPI_SUCCESS) {
        check_block(trial, trial->out, PEER, 0);
    }
    return code;
}

static int wait_for(int code, MPI_Request *request)
{
    return code != MPI_SUCCESS ? code : MPI_Wait(request, MPI_STATUS_IGNORE);
}

typedef int start_send_t(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct send_mode {
    const char *name;
    int (*blocking)(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    start_send_t *nonblocking;
    start_send_t *persistent;
} send_modes[] = {
    {"Send", MPI_Send, MPI_Isend, MPI_Send_init},
    {"Ssend", MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    {"Bsend", MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
    {"Rsend", MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
};

enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORM_COUNT
};

static int send_in_form(trial_t *trial, const struct send_mode *mode, int form)
{
    MPI_Request request;
    if (form == BLOCKING) {
        return mode->blocking(TO_PEER);
    }
    if (form == NONBLOCKING) {
        return wait_for(mode->nonblocking(TO_PEER, &request), &request);
    }
    REQUIRE(mode->persistent(TO_PEER, &request) == MPI_SUCCESS);
    int code = wait_for(MPI_Start(&request), &request);
    REQUIRE(MPI_Request_free(&request) == MPI_SUCCESS);
    return code;
}

/* The receiver says when it is ready. If it is lost instead, the send is made all the same. */
static int try_send(trial_t *trial)
{
    if (sends_now(trial)) {
        MPI_Recv(NULL, 0, MPI_INT, PEER, READY_TAG, trial->comm, MPI_STATUS_IGNORE);
        return send_in_form(trial, &send_modes[trial->variant / FORM_COUNT],
                            trial->variant % FORM_COUNT);
    }
    MPI_Request request;
    REQUIRE(MPI_Irecv(FROM(PEER), &request) == MPI_SUCCESS);
    MPI_Send(NULL, 0, MPI_INT, PEER, READY_TAG, trial->comm);
    return received(trial, MPI_Wait(&request, MPI_STATUS_IGNORE));
}

enum {
    RECV,
    PROBE,
    IPROBE,
    MPROBE,
    IMPROBE,
    RECEIVE_COUNT
};

static int receive_by(trial_t *trial, int way, int source)
{
    int code = MPI_SUCCESS;
    MPI_Message message;
    MPI_Request request;
    for (int found = way == RECV; !found && code == MPI_SUCCESS;) {
        found = way == PROBE || way == MPROBE;
        if (way == PROBE) {
            code = MPI_Probe(source, DATA_TAG, trial->comm, MPI_STATUS_IGNORE);
        } else if (way == IPROBE) {
            code = MPI_Iprobe(source, DATA_TAG, trial->comm, &found, MPI_STATUS_IGNORE);
        } else if (way == MPROBE) {
            code = MPI_Mprobe(source, DATA_TAG, trial->comm, &message, MPI_STATUS_IGNORE);
        } else {
            code = MPI_Improbe(source, DATA_TAG, trial->comm, &found, &message, MPI_STATUS_IGNORE);
        }
    }
    if (code != MPI_SUCCESS) {
        return code;
    }
    if (way == MPROBE) {
        return MPI_Mrecv(trial->out, trial->items, trial->type, &message, MPI_STATUS_IGNORE);
    }
    if (way == IMPROBE) {
        return wait_for(MPI_Imrecv(trial->out, trial->items, trial->type, &message, &request),
                        &request);
    }
    return MPI_Recv(FROM(source), MPI_STATUS_IGNORE);
}

static int try_receive(trial_t *trial)
{
    int source = trial->variant < RECEIVE_COUNT ? PEER : MPI_ANY_SOURCE;
    return sends_now(trial)
               ? MPI_Send(TO_PEER)
               : received(trial, receive_by(trial, trial->variant % RECEIVE_COUNT, source));
}

static int try_sendrecv(trial_t *trial)
{
    fill_buffers(trial, 1);
    return received(trial, MPI_Sendrecv(trial->in, trial->items, trial->type, PEER, DATA_TAG,
                                        FROM(PEER), MPI_STATUS_IGNORE));
}

static int try_sendrecv_replace(trial_t *trial)
{
    fill_buffers(trial, 1);
    int code = MPI_Sendrecv_replace(trial->in, trial->items, trial->type, PEER, DATA_TAG, PEER,
                                    DATA_TAG, trial->comm, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS) {
        check_block(trial, trial->in, PEER, 0);
    }
    return code;
}

#if OMPI_MAJOR_VERSION >= 5
static int try_isendrecv(trial_t *trial)
{
    MPI_Request request;
    fill_buffers(trial, 1);
    return received(trial, wait_for(MPI_Isendrecv(trial->in, trial->items, trial->type, PEER,
                                                  DATA_TAG, FROM(PEER), &request),
                                    &request));
}
#endif

/* The first two talk to this rank itself, and must succeed whatever becomes of the others. */
enum {
    SELF_SEND,
    SELF_RECEIVE,
    PEER_RECEIVE,
    PEER_SEND,
    REQUEST_COUNT
};
enum {
    WAIT,
    TEST,
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
    WAITALL,
    TESTALL,
    WAIT_COUNT
};

typedef struct batch {
    MPI_Request requests[REQUEST_COUNT];
    int codes[REQUEST_COUNT]; /* MPI_ERR_PENDING until reported */
} batch_t;

static void record(batch_t *batch, int index, int code)
{
    REQUIRE(index != MPI_UNDEFINED && batch->codes[index] == MPI_ERR_PENDING);
    batch->codes[index] = code;
}

static void collect_one(batch_t *batch, int way, int index)
{
    int done = true;
    int code;
    if (way == WAIT) {
        code = MPI_Wait(&batch->requests[index], MPI_STATUS_IGNORE);
    } else if (way == TEST) {
        code = MPI_Test(&batch->requests[index], &done, MPI_STATUS_IGNORE);
    } else if (way == WAITANY) {
        code = MPI_Waitany(REQUEST_COUNT, batch->requests, &index, MPI_STATUS_IGNORE);
    } else {
        code = MPI_Testany(REQUEST_COUNT, batch->requests, &index, &done, MPI_STATUS_IGNORE);
    }
    if (done) {
        record(batch, index, code);
    }
}

static void collect_several(batch_t *batch, int way)
{
    MPI_Status statuses[REQUEST_COUNT];
    int indices[REQUEST_COUNT] = {0, 1, 2, 3};
    int done = true;
    int code;
    if (way == WAITALL) {
        code = MPI_Waitall(REQUEST_COUNT, batch->requests, statuses);
    } else if (way == TESTALL) {
        code = MPI_Testall(REQUEST_COUNT, batch->requests, &done, statuses);
    } else {
        code = (way == WAITSOME ? MPI_Waitsome : MPI_Testsome)(REQUEST_COUNT, batch->requests,
                                                               &done, indices, statuses);
    }
    bool all = way >= WAITALL;
    bool any_error = false;
    REQUIRE(done != MPI_UNDEFINED);
    for (int i = 0; i < (all ? done * REQUEST_COUNT : done); i++) {
        int own_code = code == MPI_SUCCESS ? MPI_SUCCESS : statuses[i].MPI_ERROR;
        any_error |= own_code != MPI_SUCCESS && own_code != MPI_ERR_PENDING;
        if (!all || batch->codes[i] == MPI_ERR_PENDING) {
            record(batch, indices[i], own_code);
        }
    }
    REQUIRE(code == (any_error ? MPI_ERR_IN_STATUS : MPI_SUCCESS));
}

static int try_wait(trial_t *trial)
{
    int way = trial->variant % WAIT_COUNT;
    bool persistent = trial->variant >= WAIT_COUNT;
    batch_t batch = {.codes = {MPI_ERR_PENDING, MPI_ERR_PENDING, MPI_ERR_PENDING, MPI_ERR_PENDING}};
    MPI_Request *requests = batch.requests;
    fill_buffers(trial, 1);
    MPI_Issend(NULL, 0, MPI_INT, world_rank, DATA_TAG, trial->comm, &requests[SELF_SEND]);
    MPI_Irecv(NULL, 0, MPI_INT, world_rank, DATA_TAG, trial->comm, &requests[SELF_RECEIVE]);
    (persistent ? MPI_Recv_init : MPI_Irecv)(FROM(PEER), &requests[PEER_RECEIVE]);
    (persistent ? MPI_Send_init : MPI_Isend)(TO_PEER, &requests[PEER_SEND]);
    REQUIRE(!persistent || MPI_Startall(2, &requests[PEER_RECEIVE]) == MPI_SUCCESS);

    for (int i = 0; i < REQUEST_COUNT; i++) {
        while (batch.codes[i] == MPI_ERR_PENDING) {
            way < WAITSOME ? collect_one(&batch, way, i) : collect_several(&batch, way);
        }
    }
    for (int i = PEER_RECEIVE; persistent && i < REQUEST_COUNT; i++) {
        REQUIRE(MPI_Request_free(&requests[i]) == MPI_SUCCESS);
    }
    REQUIRE(batch.codes[SELF_SEND] == MPI_SUCCESS && batch.codes[SELF_RECEIVE] == MPI_SUCCESS);
    if (trial->failed || batch.codes[PEER_SEND] != MPI_SUCCESS) {
        require_loss(trial->name, batch.codes[PEER_SEND]);
    }
    int code = received(trial, batch.codes[PEER_RECEIVE]);
    return code != MPI_SUCCESS ? code : batch.codes[PEER_SEND];
}

static void add_pair(trial_call_t *call, int variant, const char *adjective, const char *name)
{
    static int trials;
    add_trial(TRIAL_PAIR, call, variant, duplicate(MPI_COMM_WORLD),
              ++trials % 2 == 0 ? LARGE_COUNT : SMALL_COUNT, "%s%s", adjective, name);
}

void add_point_to_point_trials(void)
{
    static const char *const forms[] = {"", "nonblocking ", "persistent "};
    static const char *const receives[] = {"Recv", "Probe", "Iprobe", "Mprobe", "Improbe"};
    static const char *const waits[] = {"Wait",     "Test",     "Waitany", "Testany",
                                        "Waitsome", "Testsome", "Waitall", "Testall"};
    for (int i = 0; i < (int)COUNT_OF(send_modes) * FORM_COUNT; i++) {
        add_pair(try_send, i, forms[i % FORM_COUNT], send_modes[i / FORM_COUNT].name);
    }
    for (int i = 0; i < 2 * RECEIVE_COUNT; i++) {
        add_pair(try_receive, i, i < RECEIVE_COUNT ? "" : "wildcard ", receives[i % RECEIVE_COUNT]);
    }
    for (int i = 0; i < 2 * WAIT_COUNT; i++) {
        add_pair(try_wait, i, i < WAIT_COUNT ? "" : "persistent ", waits[i % WAIT_COUNT]);
    }
    add_pair(try_sendrecv, 0, "", "Sendrecv");
    add_pair(try_sendrecv_replace, 0, "", "Sendrecv_replace");
#if OMPI_MAJOR_VERSION >= 5
    add_pair(try_isendrecv, 0, "", "Isendrecv");
#endif
}
