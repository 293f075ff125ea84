/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_attach.h"

#include "opal/dgram/transport/one_sided.h"

/* It opens nothing, but may be detached like any other. */
typedef struct empty_attachment {
    dgram_list_t link;
    const void *base;
} empty_attachment_t;

static empty_attachment_t *empty_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, empty_attachment_t, link);
}

/* These two need the lock. */
static bool attach_empty(osc_dgram_window_t *window, const void *base)
{
    empty_attachment_t *empty = malloc(sizeof *empty);
    if (empty != NULL) {
        empty->base = base;
        dgram_list_append(&window->empty_attachments, &empty->link);
    }
    return empty != NULL;
}

static bool detach_empty(osc_dgram_window_t *window, const void *base)
{
    DGRAM_LIST_FOREACH (link, &window->empty_attachments) {
        if (empty_of(link)->base == base) {
            dgram_list_remove(link);
            free(empty_of(link));
            return true;
        }
    }
    return false;
}

static int attach(ompi_win_t *win, void *base, size_t bytes)
{
    if (win->w_flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        return MPI_ERR_RMA_FLAVOR;
    }
    osc_dgram_window_t *window = osc_dgram_enter(win);
    bool attached = bytes == 0
                        ? attach_empty(window, base)
                        : dgram_transport_attach(mca_btl_dgram_transport, window->region,
                                                 (dgram_memory_t){base, bytes}) == DGRAM_ATTACH_OK;
    osc_dgram_leave();
    return attached ? MPI_SUCCESS : MPI_ERR_RMA_ATTACH;
}

/* Of two at one base the empty one goes first, since the other may still be in use. */
static int detach(ompi_win_t *win, const void *base)
{
    if (win->w_flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        return MPI_ERR_RMA_FLAVOR;
    }
    osc_dgram_window_t *window = osc_dgram_enter(win);
    bool was_empty = detach_empty(window, base);
    osc_dgram_leave();
    return was_empty || dgram_transport_detach(mca_btl_dgram_transport, window->region, base)
               ? MPI_SUCCESS
               : MPI_ERR_BASE;
}

void osc_dgram_attach_install(ompi_osc_base_module_t *module)
{
    module->osc_win_attach = attach;
    module->osc_win_detach = detach;
}

void osc_dgram_attach_forget(osc_dgram_window_t *window)
{
    DGRAM_LIST_FOREACH (link, &window->empty_attachments) {
        free(empty_of(link));
    }
}
