/* SPDX-License-Identifier: BSD-3-Clause */

/* Whether ob1 reaches a process through btl/dgram. */
#ifndef MCA_COLL_DGRAM_ROUTE_H
#define MCA_COLL_DGRAM_ROUTE_H

#include "ompi/mca/coll/dgram/coll_dgram_compat.h"

#include "ompi/mca/bml/base/base.h"

/* dgram's entry among the BTLs that carry messages to `proc`; or NULL. `proc` may be NULL. */
const mca_bml_base_btl_t *coll_dgram_route(ompi_proc_t *proc);

/* The same, but NULL too if another BTL shares them. */
const mca_bml_base_btl_t *coll_dgram_sole_route(ompi_proc_t *proc);

#endif
