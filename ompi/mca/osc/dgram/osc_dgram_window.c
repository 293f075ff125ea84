/* SPDX-License-Identifier: BSD-3-Clause */

/* A window has no room for a pointer of ours, so its state is looked up. */
#include "ompi/mca/osc/dgram/osc_dgram_window.h"

#include <search.h>

opal_mutex_t osc_dgram_lock = OPAL_MUTEX_STATIC_INIT;
osc_dgram_window_t *osc_dgram_last_window;

/* A tsearch() tree. `win` comes first in a window, so that it alone can stand for one. */
static void *windows;

static int compare_windows(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (const ompi_win_t *const *)left;
    uintptr_t b = (uintptr_t) * (const ompi_win_t *const *)right;
    return (a > b) - (a < b);
}

bool osc_dgram_window_add(osc_dgram_window_t *window)
{
    return tsearch(window, &windows, compare_windows) != NULL;
}

void osc_dgram_window_remove(const osc_dgram_window_t *window)
{
    (void)tdelete(window, &windows, compare_windows);
    osc_dgram_last_window = NULL;
}

osc_dgram_window_t *osc_dgram_window_search(const ompi_win_t *win)
{
    osc_dgram_window_t *const *found = tfind(&win, &windows, compare_windows);
    osc_dgram_last_window = found != NULL ? *found : NULL;
    return osc_dgram_last_window;
}
