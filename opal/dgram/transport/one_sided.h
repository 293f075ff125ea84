/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One-sided operations through the transport. Whichever thread reads the network serves them, the
 * background thread included. Every function is thread-safe.
 */
#ifndef DGRAM_ONE_SIDED_H
#define DGRAM_ONE_SIDED_H

#include "opal/dgram/rma/rma.h"
#include "opal/dgram/transport/transport.h"

/* Opens memory to any peer that is told the region's key. As dgram_regions_add(). */
dgram_region_t *dgram_transport_register(dgram_transport_t *transport, dgram_memory_t range,
                                         const struct dgram_arithmetic *arithmetic);
dgram_attach_t dgram_transport_attach(dgram_transport_t *transport, dgram_region_t *region,
                                      dgram_memory_t range);

/*
 * Once either returns the memory is never touched again, for which it may wait a round trip.
 * Detaching returns false if no range starts at `base`.
 */
void dgram_transport_deregister(dgram_transport_t *transport, dgram_region_t *region);
bool dgram_transport_detach(dgram_transport_t *transport, dgram_region_t *region,
                            const uint8_t *base);

/*
 * As dgram_rma_start(), and batched like a send. Progress calls the operation's `completed` with no
 * lock held, perhaps in several threads at once. That may start operations and call progress.
 */
dgram_start_t dgram_transport_start(dgram_transport_t *transport, dgram_peer_t *peer,
                                    dgram_operation_t *operation);

/* As dgram_rma_apply_here(), and atomic with what others ask. */
void dgram_transport_apply_here(dgram_transport_t *transport, dgram_operation_t *operation);

/* As dgram_rma_depends_on(). Progress awaits such peers by itself. */
bool dgram_transport_depends_on(dgram_transport_t *transport, const dgram_peer_t *peer);

#endif
