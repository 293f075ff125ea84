/* SPDX-License-Identifier: BSD-3-Clause */

/* Regions. Operations on other processes start in progress.c. */
#include "opal/dgram/transport/one_sided.h"

#include "opal/dgram/transport/background.h"
#include "opal/dgram/transport/pump.h"

#include <sched.h>

dgram_region_t *dgram_transport_register(dgram_transport_t *transport, dgram_memory_t range,
                                         const struct dgram_arithmetic *arithmetic)
{
    dgram_background_lock(transport);
    dgram_region_t *region = dgram_regions_add(&transport->rma.regions, range, arithmetic);
    dgram_background_unlock(transport);
    return region;
}

dgram_attach_t dgram_transport_attach(dgram_transport_t *transport, dgram_region_t *region,
                                      dgram_memory_t range)
{
    dgram_background_lock(transport);
    dgram_attach_t outcome = dgram_region_attach(region, range);
    dgram_background_unlock(transport);
    return outcome;
}

/* Called with the lock, which it drops meanwhile. */
static void wait_while_lent(dgram_transport_t *transport, const dgram_region_t *region,
                            dgram_memory_t range)
{
    while (dgram_region_lends_from(region, range)) {
        dgram_background_unlock(transport);
        (void)sched_yield();
        dgram_background_lock(transport);
        (void)dgram_pump_read_all(transport);
        dgram_pump_write(transport);
    }
}

void dgram_transport_deregister(dgram_transport_t *transport, dgram_region_t *region)
{
    dgram_background_lock(transport);
    dgram_rma_withdraw(&transport->rma, region);
    dgram_pump_write(transport);
    wait_while_lent(transport, region, (dgram_memory_t){NULL, SIZE_MAX});
    dgram_background_unlock(transport);
    dgram_region_free(region);
}

bool dgram_transport_detach(dgram_transport_t *transport, dgram_region_t *region,
                            const uint8_t *base)
{
    dgram_background_lock(transport);
    dgram_memory_t range = dgram_region_detach(region, base);
    wait_while_lent(transport, region, range);
    dgram_background_unlock(transport);
    return range.bytes > 0;
}

void dgram_transport_apply_here(dgram_transport_t *transport, dgram_operation_t *operation)
{
    dgram_background_lock(transport);
    dgram_rma_apply_here(&transport->rma, operation);
    dgram_background_unlock(transport);
}

bool dgram_transport_depends_on(dgram_transport_t *transport, const dgram_peer_t *peer)
{
    dgram_background_lock(transport);
    bool depends = dgram_rma_depends_on(&transport->rma, peer);
    dgram_background_unlock(transport);
    return depends;
}
