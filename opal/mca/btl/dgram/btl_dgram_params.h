/* SPDX-License-Identifier: BSD-3-Clause */

/* The btl_dgram_* parameters. dgram-check reads them through this too. */
#ifndef MCA_BTL_DGRAM_PARAMS_H
#define MCA_BTL_DGRAM_PARAMS_H

#include "opal/mca/btl/dgram/btl_dgram.h"

int mca_btl_dgram_params_register(const mca_base_component_t *component);

/* Fills in what the parameters decide. On a bad value, `why` names it and the values allowed. */
bool mca_btl_dgram_params_read(dgram_transport_config_t *config, dgram_text_t *why);

/* Does the same for the sizes that Open MPI registers for every BTL. */
bool mca_btl_dgram_params_check_sizes(const mca_btl_base_module_t *module, dgram_text_t *why);

/* The file prefix, or NULL. */
const char *mca_btl_dgram_params_connectivity_map(void);

#endif
