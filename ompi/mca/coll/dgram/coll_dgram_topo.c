/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_topo.h"

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"
#include "ompi/info/info.h"
#include "ompi/mca/topo/base/base.h"

#if !COLL_DGRAM_TOPO_DROPS_ERRORS

int coll_dgram_topo_open(void)
{
    return OMPI_SUCCESS;
}

#else

static int apply_info(int rc, opal_info_t *info, ompi_communicator_t **created)
{
    if (rc != OMPI_SUCCESS || info == NULL || info == &MPI_INFO_NULL->super) {
        return rc;
    }
    ompi_communicator_t *plain = *created;
    rc = ompi_comm_dup_with_info(plain, info, created);
    ompi_comm_free(&plain);
    return rc;
}

static int create(mca_topo_base_module_t *module, ompi_communicator_t *parent, int count,
                  const int sources[], const int degrees[], const int targets[],
                  const int weights[], opal_info_t *info, int reorder,
                  ompi_communicator_t **created)
{
    return apply_info(mca_topo_base_dist_graph_create(module, parent, count, sources, degrees,
                                                      targets, weights, NULL, reorder, created),
                      info, created);
}

static int create_adjacent(mca_topo_base_module_t *module, ompi_communicator_t *parent,
                           int in_degree, const int sources[], const int source_weights[],
                           int out_degree, const int targets[], const int target_weights[],
                           opal_info_t *info, int reorder, ompi_communicator_t **created)
{
    return apply_info(mca_topo_base_dist_graph_create_adjacent(
                          module, parent, in_degree, sources, source_weights, out_degree, targets,
                          target_weights, NULL, reorder, created),
                      info, created);
}

/* Offers the module that would have been chosen, which it finds by choosing again without itself.
 */
static mca_topo_base_module_t *query(const ompi_communicator_t *comm, int *priority, uint32_t type)
{
    static _Thread_local bool choosing;
    if (type != OMPI_COMM_DIST_GRAPH || choosing) {
        return NULL;
    }
    mca_topo_base_module_t *module;
    choosing = true;
    int rc = mca_topo_base_comm_select(comm, NULL, &module, type);
    choosing = false;
    if (rc != OMPI_SUCCESS) {
        return NULL;
    }
    mca_topo_base_dist_graph_module_2_2_0_t *functions = &module->topo.dist_graph;
    if (functions->dist_graph_create == mca_topo_base_dist_graph_create) {
        functions->dist_graph_create = create;
    }
    if (functions->dist_graph_create_adjacent == mca_topo_base_dist_graph_create_adjacent) {
        functions->dist_graph_create_adjacent = create_adjacent;
    }
    *priority = INT_MAX;
    return module;
}

int coll_dgram_topo_open(void)
{
    static const mca_topo_base_component_t component = {
        .topoc_version = {MCA_TOPO_BASE_VERSION_2_2_0, .mca_component_name = "dgram"},
        .topoc_comm_query = query,
    };
    if (mca_topo_base_lazy_init() != OMPI_SUCCESS) {
        return OMPI_SUCCESS; /* then no such constructor can run */
    }
    mca_base_component_list_item_t *item = OBJ_NEW(mca_base_component_list_item_t);
    if (item == NULL) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    item->cli_component = &component.topoc_version;
    opal_list_append(&ompi_topo_base_framework.framework_components, &item->super);
    return OMPI_SUCCESS;
}

#endif
