/* SPDX-License-Identifier: BSD-3-Clause */

/* Regions. What happens at every operation is in progress.c. */
#include "opal/dgram/transport/one_sided.h"

#include "opal/dgram/transport/background.h"
#include "opal/dgram/transport/pump.h"

#include <sched.h>

dgram_region_t *dgram_transport_register(dgram_transport_t *transport, uint8_t *base, size_t bytes)
{
    dgram_background_lock(transport);
    dgram_region_t *region = dgram_regions_add(&transport->rma.regions, base, bytes);
    dgram_background_unlock(transport);
    return region;
}

void dgram_transport_deregister(dgram_transport_t *transport, dgram_region_t *region)
{
    dgram_background_lock(transport);
    dgram_rma_withdraw(&transport->rma, region);
    dgram_pump_write(transport);
    while (region->loans > 0) {
        dgram_background_unlock(transport);
        (void)sched_yield();
        dgram_background_lock(transport);
        (void)dgram_pump_read_all(transport);
        dgram_pump_write(transport);
    }
    dgram_background_unlock(transport);
    dgram_region_free(region);
}

bool dgram_transport_depends_on(dgram_transport_t *transport, const dgram_peer_t *peer)
{
    dgram_background_lock(transport);
    bool depends = dgram_rma_depends_on(&transport->rma, peer);
    dgram_background_unlock(transport);
    return depends;
}
