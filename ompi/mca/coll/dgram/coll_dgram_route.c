/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_route.h"

#include "opal/mca/btl/dgram/btl_dgram_loss.h"

const mca_bml_base_btl_t *coll_dgram_route(ompi_proc_t *proc)
{
    mca_bml_base_endpoint_t *endpoint = proc == NULL ? NULL : mca_bml_base_get_endpoint(proc);
    size_t count = endpoint == NULL ? 0 : mca_bml_base_btl_array_get_size(&endpoint->btl_send);
    for (size_t i = 0; i < count; i++) {
        if (mca_btl_dgram_is_send_module(endpoint->btl_send.bml_btls[i].btl)) {
            return &endpoint->btl_send.bml_btls[i];
        }
    }
    return NULL;
}

const mca_bml_base_btl_t *coll_dgram_sole_route(ompi_proc_t *proc)
{
    const mca_bml_base_btl_t *route = coll_dgram_route(proc);
    return route != NULL &&
                   mca_bml_base_btl_array_get_size(&mca_bml_base_get_endpoint(proc)->btl_send) == 1
               ? route
               : NULL;
}
