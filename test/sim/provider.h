/* SPDX-License-Identifier: BSD-3-Clause */

/* A host's channels: send credits on the way out, and sockets on the way in. */
#ifndef SIM_PROVIDER_H
#define SIM_PROVIDER_H

#include "test/sim/host.h"

/* Sets up the host's link, and describes its rails in `config`. */
void sim_provider_open(sim_host_t *host, dgram_node_config_t *config);
void sim_provider_close(sim_host_t *host);

/* Hands the node all that its sockets hold. */
void sim_provider_read(sim_host_t *host);

#endif
