/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_relay.h"

#include "ompi/mca/coll/dgram/coll_dgram_board.h"
#include "opal/dgram/util/clock.h"
#include "opal/dgram/util/log.h"

#include <inttypes.h>

/* As long as Open MPI waits for the other side of these calls. */
#define PATIENCE (600 * DGRAM_SECOND)
#define PAUSE (20 * DGRAM_MS)

/* Only a broken communicator publishes, and its id is never used again. */
static dgram_text_t key_of(const coll_dgram_comm_t *state, int source)
{
    opal_process_name_t name = ompi_group_get_proc_name(state->comm->c_local_group, source);
    coll_dgram_cid_t cid = coll_dgram_comm_cid(state->comm);
    dgram_text_t key = {0};
    dgram_text_add(&key, "dgram.%" PRIx32 ".%" PRIx32 ".%" PRIx64 ".%" PRIx64 ".%" PRIx32,
                   name.jobid, name.vpid, cid.base, cid.sub, state->relays);
    return key;
}

static bool fetch(const char *key, void *buffer, size_t bytes)
{
    dgram_time_t deadline = dgram_read_clock(CLOCK_MONOTONIC) + PATIENCE;
    while (!coll_dgram_board_read(key, buffer, bytes)) {
        if (dgram_read_clock(CLOCK_MONOTONIC) > deadline) {
            return false;
        }
        opal_progress();
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
    }
    return true;
}

/* A rank that lacks the data is broken, so it sends nothing, and nobody's barrier succeeds. */
void coll_dgram_relay(coll_dgram_comm_t *state, const coll_dgram_relay_t *relay)
{
    ompi_communicator_t *comm = state->comm;
    state->relays++;
    if (comm->c_coll->coll_barrier(comm, comm->c_coll->coll_barrier_module) == OMPI_SUCCESS ||
        state->broken == NULL) {
        return;
    }
    if (relay->given != NULL && !coll_dgram_board_post(key_of(state, comm->c_my_rank).chars,
                                                       relay->given, relay->given_bytes)) {
        coll_dgram_error_abort(state->broken);
    }
    if (relay->missing != NULL &&
        !fetch(key_of(state, relay->source).chars, relay->missing, relay->missing_bytes)) {
        coll_dgram_error_abort(state->broken);
    }
}
