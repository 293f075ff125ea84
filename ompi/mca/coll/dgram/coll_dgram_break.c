/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_break.h"

#include "ompi/mca/coll/dgram/coll_dgram_notice.h"
#include "ompi/mca/coll/dgram/coll_dgram_op.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"
#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>

/* A notice for a communicator that we have freed, or are still making. */
typedef struct early_notice {
    struct early_notice *next;
    coll_dgram_notice_t notice;
} early_notice_t;

static early_notice_t *early_notices;

/* Members are numbered through the remote group, and then an intercommunicator's local one. */
static ompi_proc_t *member_at(ompi_communicator_t *comm, int number)
{
    int remote = comm->c_remote_group->grp_proc_count;
    if (number < remote) {
        return ompi_group_peer_lookup(comm->c_remote_group, number);
    }
    if (OMPI_COMM_IS_INTER(comm) && number - remote < comm->c_local_group->grp_proc_count) {
        return ompi_group_peer_lookup(comm->c_local_group, number - remote);
    }
    return NULL;
}

static void spread(const coll_dgram_comm_t *state, coll_dgram_news_t *news)
{
    coll_dgram_notice_t notice = {
        .sender = OPAL_PROC_MY_NAME,
        .cid = coll_dgram_comm_cid(state->comm),
        .tag = news->tag,
    };
    coll_dgram_error_report(state->broken, notice.text);

    for (ompi_proc_t *member; (member = member_at(state->comm, news->told)) != NULL; news->told++) {
        if (member != ompi_proc_local() && !coll_dgram_notice_send(&notice, member)) {
            return;
        }
    }
}

static coll_dgram_news_t *news_for(coll_dgram_comm_t *state, int tag)
{
    coll_dgram_news_t *news = state->news;
    while (news != NULL && news->tag != tag) {
        news = news->next;
    }
    if (news == NULL) {
        news = coll_dgram_must_allocate(sizeof(*news));
        *news = (coll_dgram_news_t){.next = state->news, .tag = tag};
        state->news = news;
    }
    return news;
}

static void announce(coll_dgram_comm_t *state, int tag)
{
    coll_dgram_news_t *news = news_for(state, tag);
    if (!news->ours) {
        news->ours = true;
        spread(state, news);
    }
}

/*
 * A job that ended now would leave its parent waiting in the runtime. It would not survive an error
 * from MPI_Init either, so it gets one from a later call.
 */
static bool is_being_spawned(void)
{
    return ompi_mpi_state == OMPI_MPI_STATE_INIT_STARTED && getenv("OMPI_PARENT_PORT") != NULL;
}

static void break_state(coll_dgram_comm_t *state, const coll_dgram_error_t *error)
{
    if (state == NULL || state->broken != NULL) {
        return;
    }
    /*
     * The reference is kept to the end: messages may still arrive, and a new communicator with the
     * same id would take them for its own. A count of 0 means that another thread is destroying it.
     */
    if (OPAL_THREAD_ADD_FETCH32(&((opal_object_t *)state->comm)->obj_reference_count, 1) == 1) {
        OPAL_THREAD_ADD_FETCH32(&((opal_object_t *)state->comm)->obj_reference_count, -1);
        return;
    }
    if (state->unwrapped) {
        coll_dgram_error_abort(error);
    }
    coll_dgram_ops_disarm(state);
    state->broken = error;
    if (OMPI_COMM_IS_INTER(state->comm)) {
        coll_dgram_handler_correct(state->comm->error_handler);
    }
    if (!state->internal && !(OMPI_COMM_IS_INTER(state->comm) && is_being_spawned())) {
        coll_dgram_schedule_fail_constructor(state);
    }
    announce(state, COLL_DGRAM_NO_TAG);
    break_state(state->partner, error);
}

void coll_dgram_break(const ompi_communicator_t *comm, const coll_dgram_error_t *error)
{
    if (comm != NULL) {
        coll_dgram_lock();
        break_state(coll_dgram_comm_find(comm), error);
        coll_dgram_unlock();
    }
}

static void apply_loss(coll_dgram_comm_t *state, const coll_dgram_error_t *error)
{
    if (!coll_dgram_comm_has_member(state, error->loss->peer)) {
        return;
    }
    break_state(state, error);
    int rank = coll_dgram_group_rank(state->comm->c_remote_group, error->loss->peer);
    if (rank == MPI_UNDEFINED) {
        return;
    }
    if (state->lost == NULL) {
        size_t slots = (size_t)coll_dgram_peer_count(state) + 1;
        state->lost = coll_dgram_must_allocate(slots * sizeof(coll_dgram_error_t *));
        state->lost[coll_dgram_peer_slot(MPI_ANY_SOURCE)] = error;
    }
    state->lost[coll_dgram_peer_slot(rank)] = error;
}

static bool only_fatal_with(opal_process_name_t peer)
{
    bool fatal = false;
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        if (coll_dgram_comm_has_member(state, peer)) {
            if (!coll_dgram_handler_is_fatal(state->comm->error_handler)) {
                return false;
            }
            fatal = true;
        }
    }
    return fatal;
}

void coll_dgram_break_for_loss(const mca_btl_dgram_loss_t *loss)
{
    coll_dgram_lock();
    if (only_fatal_with(loss->peer) && !is_being_spawned()) {
        mca_btl_dgram_abort(loss);
    }
    const coll_dgram_error_t *error = coll_dgram_error_get(loss->summary, loss);
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        apply_loss(state, error);
    }
    coll_dgram_unlock();
}

static bool apply_notice(coll_dgram_comm_t *state, const coll_dgram_notice_t *notice)
{
    coll_dgram_cid_t cid = coll_dgram_comm_cid(state->comm);
    if (cid.base != notice->cid.base || cid.sub != notice->cid.sub ||
        !coll_dgram_comm_has_member(state, notice->sender)) {
        return false;
    }
    if (state->broken == NULL) {
        break_state(state, coll_dgram_error_get(notice->text, NULL));
    }
    if (state->broken != NULL) {
        news_for(state, notice->tag);
    }
    return true;
}

static void receive_notice(const coll_dgram_notice_t *notice)
{
    coll_dgram_lock();
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        if (apply_notice(state, notice)) {
            break;
        }
    }
    if (state == NULL) {
        early_notice_t *early = coll_dgram_must_allocate(sizeof(*early));
        *early = (early_notice_t){early_notices, *notice};
        early_notices = early;
    }
    coll_dgram_unlock();
}

static void apply_past(coll_dgram_comm_t *state)
{
    for (coll_dgram_error_t *error = coll_dgram_newest_error; error != NULL; error = error->older) {
        if (error->loss != NULL) {
            apply_loss(state, error);
        }
    }
    if (state->partner != NULL && state->partner->broken != NULL) {
        break_state(state, state->partner->broken);
    }
    for (const early_notice_t *early = early_notices; early != NULL; early = early->next) {
        apply_notice(state, &early->notice);
    }
}

coll_dgram_comm_t *coll_dgram_track(ompi_communicator_t *comm)
{
    coll_dgram_lock();
    coll_dgram_comm_t *state = coll_dgram_comm_find(comm);
    if (state == NULL && (state = coll_dgram_comm_add(comm)) != NULL) {
        apply_past(state);
    }
    coll_dgram_unlock();
    return state;
}

coll_dgram_comm_t *coll_dgram_track_internal(ompi_communicator_t *comm,
                                             const ompi_communicator_t *partner)
{
    coll_dgram_lock();
    coll_dgram_comm_t *state = coll_dgram_comm_add(comm);
    if (state != NULL) {
        state->internal = true;
        coll_dgram_comm_pair(state, coll_dgram_comm_search(partner));
        apply_past(state);
    }
    coll_dgram_unlock();
    return state;
}

void coll_dgram_ask_to_drain(coll_dgram_comm_t *state, int tag)
{
    coll_dgram_lock();
    announce(state, tag);
    coll_dgram_unlock();
}

void coll_dgram_note_unreceived(const ompi_communicator_t *comm, int tag)
{
    coll_dgram_lock();
    news_for(coll_dgram_comm_find(comm), tag);
    coll_dgram_unlock();
}

void coll_dgram_breaks_tick(void)
{
    coll_dgram_lock();
    coll_dgram_comm_t *state;
    COLL_DGRAM_FOREACH_COMM (state) {
        for (coll_dgram_news_t *news = state->news; news != NULL; news = news->next) {
            if (news->ours) {
                spread(state, news);
            }
        }
    }
    coll_dgram_unlock();
}

int coll_dgram_breaks_open(void)
{
    return coll_dgram_notices_open(receive_notice);
}

void coll_dgram_breaks_close(void)
{
    coll_dgram_notices_close();
    while (early_notices != NULL) {
        early_notice_t *next = early_notices->next;
        free(early_notices);
        early_notices = next;
    }
}
