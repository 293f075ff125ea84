/* SPDX-License-Identifier: BSD-3-Clause */

/* fastudp: a libfabric FI_EP_DGRAM provider on kernel UDP, with batching and offload. */
#ifndef FASTUDP_PROVIDER_H
#define FASTUDP_PROVIDER_H

#include <rdma/providers/fi_prov.h>

/* Code that links it in may call getinfo and fabric directly, in place of libfabric's core. */
extern struct fi_provider fastudp_provider;

#endif
