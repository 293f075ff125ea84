/* SPDX-License-Identifier: BSD-3-Clause */

/* A window's life: taking it over from osc/rdma, and its end. */
#include "ompi/mca/osc/dgram/osc_dgram.h"

#include "ompi/mca/osc/dgram/osc_dgram_access.h"
#include "ompi/mca/osc/dgram/osc_dgram_arithmetic.h"
#include "ompi/mca/osc/dgram/osc_dgram_attach.h"
#include "ompi/mca/osc/dgram/osc_dgram_queue.h"
#include "ompi/mca/osc/dgram/osc_dgram_route.h"
#include "ompi/mca/osc/dgram/osc_dgram_sync.h"

#include "ompi/mca/bml/base/base.h"
#include "ompi/mca/osc/base/base.h"
#include "opal/dgram/transport/one_sided.h"

static ompi_osc_base_component_select_fn_t stock_select;

/* NULL if the module does not reach that rank. */
static const mca_btl_dgram_endpoint_t *endpoint_of(ompi_communicator_t *comm, int rank)
{
    mca_bml_base_endpoint_t *btls = mca_bml_base_get_endpoint(ompi_comm_peer_lookup(comm, rank));
    const mca_bml_base_btl_t *ours =
        btls != NULL ? mca_bml_base_btl_array_find(&btls->btl_rdma, &mca_btl_dgram_rdma_module)
                     : NULL;
    return ours != NULL ? mca_btl_dgram_rdma_reveal(ours->btl_endpoint) : NULL;
}

/* If so, every member runs this code, and may be asked to take part in a collective. */
static bool module_reaches_all(ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        if (endpoint_of(comm, rank) == NULL) {
            return false;
        }
    }
    return true;
}

static int agree_on_any(ompi_communicator_t *comm, int *flag)
{
    return comm->c_coll->coll_allreduce(MPI_IN_PLACE, flag, 1, MPI_INT, MPI_MAX, comm,
                                        comm->c_coll->coll_allreduce_module);
}

static void destroy(osc_dgram_window_t *window)
{
    if (window->region != NULL) {
        dgram_transport_deregister(mca_btl_dgram_transport, window->region);
    }
    if (window->comm != NULL) {
        (void)ompi_comm_free(&window->comm);
    }
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    osc_dgram_window_remove(window);
    osc_dgram_queue_release();
    osc_dgram_leave();
    osc_dgram_attach_forget(window);
    free(window);
}

/* NULL for want of memory. */
static osc_dgram_window_t *create(ompi_win_t *win, ompi_communicator_t *comm, dgram_memory_t memory)
{
    size_t ranks = (size_t)ompi_comm_size(comm);
    osc_dgram_window_t *window = calloc(1, sizeof *window + ranks * sizeof *window->targets);
    if (window == NULL) {
        return NULL;
    }
    window->win = win;
    window->dynamic = win->w_flavor == MPI_WIN_FLAVOR_DYNAMIC;
    window->epoch = 1;
    window->stock = *win->w_osc_module;
    dgram_list_init(&window->line);
    dgram_list_init(&window->empty_attachments);
    osc_dgram_arithmetic_open();
    window->region =
        dgram_transport_register(mca_btl_dgram_transport, memory, &osc_dgram_arithmetic);
    OPAL_THREAD_LOCK(&osc_dgram_lock);
    osc_dgram_queue_retain();
    bool added = osc_dgram_window_add(window);
    osc_dgram_leave();
    if (!added || window->region == NULL) {
        destroy(window);
        return NULL;
    }
    return window;
}

/* `parts` has room for every rank's. */
static int meet_targets(osc_dgram_window_t *window, ompi_communicator_t *comm, osc_dgram_part_t own,
                        osc_dgram_part_t *parts)
{
    int status = comm->c_coll->coll_allgather(&own, sizeof own, MPI_BYTE, parts, sizeof own,
                                              MPI_BYTE, comm, comm->c_coll->coll_allgather_module);
    if (status != OMPI_SUCCESS) {
        return status;
    }
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        osc_dgram_target_t *target = &window->targets[rank];
        target->part = parts[rank];
        target->endpoint = endpoint_of(comm, rank);
        target->is_self = rank == ompi_comm_rank(comm);
        dgram_list_init(&target->line);
    }
    ompi_communicator_t *copy = NULL;
    status = ompi_comm_dup(comm, &copy);
    window->comm = status == OMPI_SUCCESS ? copy : NULL;
    return status;
}

/* osc/rdma frees the memory straight after its own barrier, so access must end before that. */
static int free_window(ompi_win_t *win)
{
    osc_dgram_window_t *window = osc_dgram_sync_drain(win, OSC_DGRAM_ALL_RANKS);
    ompi_communicator_t *comm = window->comm;
    int status = comm->c_coll->coll_barrier(comm, comm->c_coll->coll_barrier_module);
    ompi_osc_base_module_free_fn_t stock_free = window->stock.osc_free;
    destroy(window);
    int stock_status = stock_free(win);
    return status != OMPI_SUCCESS ? status : stock_status;
}

/* NULL if it is not open. */
static ompi_osc_base_component_t *component_named(const char *name)
{
    return (ompi_osc_base_component_t *)mca_btl_dgram_find_component(&ompi_osc_base_framework,
                                                                     name);
}

static void install(ompi_osc_base_module_t *module, bool taken_over)
{
    ompi_osc_base_module_t ours = *module;
    osc_dgram_access_install(&ours);
    osc_dgram_attach_install(&ours);
    osc_dgram_sync_install(&ours);
    ours.osc_free = free_window;
    if (component_named("monitoring") != NULL) {
        osc_dgram_route_install(module, &ours);
    } else if (taken_over) {
        *module = ours;
    }
}

static int take_over(ompi_win_t *win, ompi_communicator_t *comm, dgram_memory_t memory, int unit)
{
    osc_dgram_window_t *window = create(win, comm, memory);
    osc_dgram_part_t *parts = calloc((size_t)ompi_comm_size(comm), sizeof *parts);
    int failed = window == NULL || parts == NULL;
    int status = agree_on_any(comm, &failed);
    if (status == OMPI_SUCCESS && (failed || window == NULL || parts == NULL)) {
        status = MPI_ERR_NO_MEM;
    }
    if (status == OMPI_SUCCESS) {
        osc_dgram_part_t own = {window->region->key, (uintptr_t)memory.base, memory.bytes,
                                (uint64_t)unit};
        status = meet_targets(window, comm, own, parts);
    }
    free(parts);
    if (status != OMPI_SUCCESS && window != NULL) {
        destroy(window);
    }
    return status;
}

/* osc/rdma does not say which BTL it took, but on each host some rank registers memory with it. */
static int select_and_take_over(ompi_win_t *win, void **base, size_t size, int unit,
                                ompi_communicator_t *comm, struct opal_info_t *info, int flavor,
                                int *model)
{
    unsigned registrations = mca_btl_dgram_rdma_registrations();
    int status = stock_select(win, base, size, unit, comm, info, flavor, model);
    if (status != OMPI_SUCCESS) {
        return status;
    }
    int ours = false;
    if (module_reaches_all(comm)) {
        ours = mca_btl_dgram_rdma_registrations() != registrations;
        status = agree_on_any(comm, &ours);
    }
    if (status == OMPI_SUCCESS && ours) {
        status = take_over(win, comm, (dgram_memory_t){size > 0 ? *base : NULL, size}, unit);
    }
    if (status == OMPI_SUCCESS) {
        install(win->w_osc_module, ours);
    } else {
        (void)win->w_osc_module->osc_free(win);
    }
    return status;
}

void osc_dgram_interpose(void)
{
    ompi_osc_base_component_t *rdma = component_named("rdma");
    if (rdma != NULL && rdma->osc_select != select_and_take_over) {
        stock_select = rdma->osc_select;
        rdma->osc_select = select_and_take_over;
    }
}
