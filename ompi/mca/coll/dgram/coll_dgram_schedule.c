/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_schedule.h"

#include "ompi/communicator/comm_request.h"

#include <string.h>

/* Changes neither a maximum of context ids, which start above it, nor a minimum of consents. */
#define NEUTRAL_CONTRIBUTION 1

/* MPI_Comm_create_group reduces over a binary tree. */
#define TREE_CHILDREN 2

/* Every schedule that Open MPI has allocated. It recycles them, and frees none before the end. */
static opal_pointer_array_t schedules;
static opal_construct_t stock_construct;

static void construct_schedule(opal_object_t *schedule)
{
    stock_construct(schedule);
    if (schedules.addr != NULL) {
        opal_pointer_array_add(&schedules, schedule);
    }
}

static void hook_constructor(opal_class_t *class)
{
    opal_class_initialize(class);
    opal_construct_t *last = class->cls_construct_array;
    while (last[1] != NULL) {
        last++;
    }
    if (*last != construct_schedule) {
        stock_construct = *last;
        *last = construct_schedule;
    }
}

static void wait_for_lock(opal_object_t *context)
{
    (void)context;
    coll_dgram_lock();
    coll_dgram_unlock();
}

/*
 * A schedule gives up its context after it has completed and before it is recycled. With this as
 * the contexts' base class, one that is seen incomplete under the lock keeps both until the unlock.
 */
typedef opal_object_t pinned_context_t;
static OBJ_CLASS_INSTANCE(pinned_context_t, opal_object_t, NULL, wait_for_lock);

static void pin_contexts(void)
{
    opal_class_t *classes[] = {COLL_DGRAM_ISENDRECV_CLASSES OBJ_CLASS(ompi_comm_cid_context_t),
                               OBJ_CLASS(ompi_comm_allreduce_context_t),
                               OBJ_CLASS(ompi_comm_idup_with_info_context_t)};
    for (size_t i = 0; i < sizeof(classes) / sizeof(classes[0]); i++) {
        classes[i]->cls_parent = OBJ_CLASS(pinned_context_t);
    }
}

bool coll_dgram_schedules_are_known(void)
{
    return ompi_comm_cid_context_t_class.cls_sizeof == sizeof(coll_dgram_agreement_t) &&
           ompi_comm_allreduce_context_t_class.cls_sizeof == sizeof(coll_dgram_round_t) &&
           ompi_comm_idup_with_info_context_t_class.cls_sizeof == sizeof(coll_dgram_idup_t);
}

int coll_dgram_schedules_open(void)
{
    OBJ_CONSTRUCT(&schedules, opal_pointer_array_t);
    pin_contexts();
    hook_constructor(OBJ_CLASS(ompi_comm_request_t));
    return opal_pointer_array_init(&schedules, 8, INT_MAX, 8);
}

void coll_dgram_schedules_close(void)
{
    OBJ_DESTRUCT(&schedules);
}

/* The next schedule in use, at or after `*index`, with its context; or NULL. */
static ompi_request_t *next_schedule(int *index, opal_object_t **context)
{
    ompi_comm_request_t *schedule;
    while ((schedule = opal_pointer_array_get_item(&schedules, (*index)++)) != NULL) {
        bool running = !REQUEST_COMPLETE(&schedule->super);
        atomic_thread_fence(memory_order_acquire);
        *context = schedule->context;
        if (running && *context != NULL) {
            return &schedule->super;
        }
    }
    return NULL;
}

static bool lies_within(const void *address, const void *start, size_t bytes)
{
    return start != NULL && (uintptr_t)address - (uintptr_t)start < bytes;
}

static coll_dgram_agreement_t *agreement_holding(const void *buffer)
{
    opal_object_t *context;
    for (int index = 0; next_schedule(&index, &context) != NULL;) {
        if (context->obj_class == &ompi_comm_cid_context_t_class &&
            lies_within(buffer, context, sizeof(coll_dgram_agreement_t))) {
            return (coll_dgram_agreement_t *)context;
        }
    }
    return NULL;
}

coll_dgram_agreement_t *coll_dgram_schedule_agreement_on(const ompi_communicator_t *created)
{
    opal_object_t *context;
    for (int index = 0; next_schedule(&index, &context) != NULL;) {
        coll_dgram_agreement_t *agreement = (coll_dgram_agreement_t *)context;
        if (context->obj_class == &ompi_comm_cid_context_t_class && agreement->created == created) {
            return agreement;
        }
    }
    return NULL;
}

static coll_dgram_round_t *round_holding(const void *buffer, size_t partials)
{
    opal_object_t *context;
    for (int index = 0; next_schedule(&index, &context) != NULL;) {
        coll_dgram_round_t *round = (coll_dgram_round_t *)context;
        if (context->obj_class == &ompi_comm_allreduce_context_t_class &&
            lies_within(buffer, round->partials, partials * sizeof(int))) {
            return round;
        }
    }
    return NULL;
}

coll_dgram_agreement_t *coll_dgram_schedule_agreement_ending_in(const void *buffer)
{
    const coll_dgram_round_t *round = round_holding(buffer, 1);
    return round != NULL && round->contribution == &round->agreement->ready ? round->agreement
                                                                            : NULL;
}

ompi_communicator_t *coll_dgram_schedule_fill_result(void *buffer)
{
    coll_dgram_round_t *round = round_holding(buffer, 1);
    if (round != NULL) {
        *round->partials = *round->contribution;
        return round->agreement->created;
    }
    coll_dgram_agreement_t *agreement = agreement_holding(buffer);
    if (agreement == NULL) {
        return NULL;
    }
    if (buffer == &agreement->highest_cid) {
        agreement->highest_cid = agreement->own_cid;
    } else if (buffer == &agreement->common_consent) {
        agreement->common_consent = agreement->own_consent;
    }
    return agreement->created;
}

ompi_communicator_t *coll_dgram_schedule_fill_receive(void *buffer, int tag)
{
    /*
     * From the other group's leader, or from a child in the tree. What a lost parent would have
     * sent needs no filling: the buffer holds the result for our subtree, which goes on alone.
     */
    const coll_dgram_agreement_t *agreement = NULL;
    if (tag == OMPI_COMM_ALLREDUCE_TAG) {
        agreement = agreement_holding(buffer);
    } else if (tag >= 0) {
        const coll_dgram_round_t *round = round_holding(buffer, TREE_CHILDREN);
        agreement = round == NULL ? NULL : round->agreement;
    }
    if (agreement == NULL) {
        return NULL;
    }
    *(int *)buffer = NEUTRAL_CONTRIBUTION;
    return agreement->created;
}

void coll_dgram_request_blame(ompi_request_t *request, ompi_communicator_t *comm,
                              const coll_dgram_error_t *error)
{
    request->req_type = COLL_DGRAM_REPORTING_TYPE;
    request->req_mpi_object.comm = comm;
    request->req_status.MPI_ERROR = error->code;
}

static int report_error(ompi_request_t *schedule)
{
    coll_dgram_request_blame(schedule, schedule->req_mpi_object.comm,
                             schedule->req_complete_cb_data);
    return OMPI_SUCCESS;
}

/*
 * When they fail, Open MPI 4.1's MPI_Cart_create and MPI_Graph_create free an array that the new
 * communicator's group has taken over, so it needs a copy. Only they give a name of this form.
 */
static int report_constructor_error(ompi_request_t *schedule)
{
    static const char topology_name[] = "MPI_COMMUNICATOR ";
    const ompi_communicator_t *created = schedule->req_mpi_object.comm;
    if (strncmp(created->c_name, topology_name, strlen(topology_name)) == 0) {
        ompi_group_t *group = created->c_local_group;
        size_t bytes = (size_t)group->grp_proc_count * sizeof(ompi_proc_t *);
        group->grp_proc_pointers =
            memcpy(coll_dgram_must_allocate(bytes), group->grp_proc_pointers, bytes);
    }
    return report_error(schedule);
}

static void fail_at_completion(ompi_request_t *schedule, ompi_request_complete_fn_t report,
                               ompi_communicator_t *comm, const coll_dgram_error_t *error)
{
    schedule->req_mpi_object.comm = comm;
    schedule->req_complete_cb_data = (void *)error;
    atomic_thread_fence(memory_order_release);
    schedule->req_complete_cb = report;
}

/*
 * An intercommunicator's constructor first duplicates its local group. It must get past that
 * step, since the other group goes on to wait for it, and then fails with its partner.
 */
static bool is_local_group(const ompi_communicator_t *comm)
{
    for (int i = 0; i < opal_pointer_array_get_size(&ompi_comm_f_to_c_table); i++) {
        const ompi_communicator_t *other = opal_pointer_array_get_item(&ompi_comm_f_to_c_table, i);
        if (other != NULL && OMPI_COMM_IS_INTER(other) && other->c_local_comm == comm) {
            return true;
        }
    }
    return false;
}

void coll_dgram_schedule_fail_constructor(coll_dgram_comm_t *state)
{
    ompi_request_t *schedule;
    opal_object_t *context;
    for (int index = 0; (schedule = next_schedule(&index, &context)) != NULL;) {
        const coll_dgram_agreement_t *agreement = (coll_dgram_agreement_t *)context;
        const coll_dgram_idup_t *idup = (coll_dgram_idup_t *)context;
        if (context->obj_class == &ompi_comm_cid_context_t_class &&
            agreement->created == state->comm) {
            fail_at_completion(schedule, report_constructor_error, state->comm, state->broken);
        } else if (context->obj_class == &ompi_comm_idup_with_info_context_t_class &&
                   idup->created == state->comm && !is_local_group(state->comm)) {
            fail_at_completion(schedule, report_error, idup->parent, state->broken);
        }
    }
}

static bool is_isendrecv(const opal_object_t *context)
{
    static const opal_class_t *const classes[] = {COLL_DGRAM_ISENDRECV_CLASSES NULL};
    const opal_class_t *const *class = classes;
    while (*class != NULL && *class != context->obj_class) {
        class ++;
    }
    return *class != NULL;
}

static bool points_to(const opal_object_t *context, const ompi_request_t *request)
{
    return memmem(context, context->obj_class->cls_sizeof, &request, sizeof(ompi_request_t *)) !=
           NULL;
}

void coll_dgram_schedule_fail_holder(const ompi_request_t *request)
{
    const coll_dgram_error_t *error = coll_dgram_error_find(request->req_status.MPI_ERROR);
    ompi_request_t *schedule;
    opal_object_t *context;
    for (int index = 0; error != NULL && (schedule = next_schedule(&index, &context)) != NULL;) {
        if (is_isendrecv(context) && points_to(context, request)) {
            fail_at_completion(schedule, report_error, request->req_mpi_object.comm, error);
        }
    }
}
