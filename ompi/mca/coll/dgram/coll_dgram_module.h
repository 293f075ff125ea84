/* SPDX-License-Identifier: BSD-3-Clause */

/* The collective wrapper: a module on top of the others, which calls the functions beneath it. */
#ifndef MCA_COLL_DGRAM_MODULE_H
#define MCA_COLL_DGRAM_MODULE_H

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

/* NULL when out of memory. */
mca_coll_base_module_t *coll_dgram_module_create(coll_dgram_comm_t *state);

#endif
