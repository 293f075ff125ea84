/* SPDX-License-Identifier: BSD-3-Clause */

/* This host: its transport, opened with the settings that a job would have, and its tuning. */
#ifndef DGRAM_CHECK_HOST_H
#define DGRAM_CHECK_HOST_H

#include "ompi/tools/dgram-check/cluster.h"

/* Fills in `host`. Returns NULL if dgram cannot run here, and `host->trouble` then says why. */
dgram_transport_t *check_host_open(uint32_t rank, dgram_time_t timeout, check_host_t *host);

#endif
