/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_veto.h"

#include "ompi/mca/coll/dgram/coll_dgram_break.h"
#include "ompi/mca/coll/dgram/coll_dgram_relay.h"
#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"

/* A veto is the complement of its leader's rank, and so less than anybody's consent. */
static bool is_vetoed(const coll_dgram_agreement_t *agreement)
{
    return agreement->ready < 0;
}

static bool is_through_runtime(const coll_dgram_agreement_t *agreement)
{
    return agreement != NULL && agreement->runtime_tag != NULL;
}

static bool is_leader(const coll_dgram_agreement_t *agreement)
{
    return agreement->leader == agreement->parent->c_my_rank;
}

static const coll_dgram_agreement_t *runtime_agreement_on(const ompi_communicator_t *created)
{
    if (OMPI_COMM_IS_INTRA(created)) {
        return NULL;
    }
    coll_dgram_lock();
    const coll_dgram_agreement_t *agreement = coll_dgram_schedule_agreement_on(created);
    coll_dgram_unlock();
    return is_through_runtime(agreement) ? agreement : NULL;
}

/*
 * After the last round the other job may end. A member that had yet to ask the runtime for its
 * addresses would then wait for ever. If the group is whole, the earlier rounds rule that out.
 */
void coll_dgram_veto_prepare(const ompi_communicator_t *created)
{
    const coll_dgram_agreement_t *agreement = runtime_agreement_on(created);
    if (agreement == NULL || !is_leader(agreement)) {
        return;
    }
    const coll_dgram_comm_t *parent = coll_dgram_comm_find(agreement->parent);
    if (parent->broken != NULL) {
        coll_dgram_relay_await_members(parent);
    }
}

void coll_dgram_veto_cast(const void *result, const coll_dgram_error_t *error)
{
    coll_dgram_agreement_t *agreement = coll_dgram_schedule_agreement_ending_in(result);
    if (!is_through_runtime(agreement) || is_vetoed(agreement)) {
        return;
    }
    char reason[MPI_MAX_ERROR_STRING];
    coll_dgram_error_report(error, reason);
    if (!coll_dgram_relay_post(coll_dgram_comm_find(agreement->created), reason, sizeof(reason))) {
        coll_dgram_error_abort(error);
    }
    agreement->ready = ~agreement->leader;
}

static void break_for_veto(const coll_dgram_comm_t *state, int leader)
{
    char reason[MPI_MAX_ERROR_STRING] = "dgram lost a rank of the other group";
    (void)coll_dgram_relay_fetch(state, leader, reason, sizeof(reason));
    coll_dgram_lock();
    coll_dgram_break(state->comm, coll_dgram_error_get(reason, NULL));
    coll_dgram_unlock();
}

void coll_dgram_veto_heed(coll_dgram_comm_t *state)
{
    const coll_dgram_agreement_t *agreement = runtime_agreement_on(state->comm);
    if (agreement == NULL) {
        return;
    }
    const coll_dgram_comm_t *parent = coll_dgram_comm_find(agreement->parent);
    if (parent->broken != NULL && !is_leader(agreement)) {
        coll_dgram_relay_check_in(parent);
    }
    if (is_vetoed(agreement) && state->broken == NULL) {
        break_for_veto(state, ~agreement->ready);
    }
    state->unagreed = state->broken != NULL;
}
