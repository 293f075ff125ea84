/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that keeps the protocol going while the application computes. */
#ifndef DGRAM_BACKGROUND_H
#define DGRAM_BACKGROUND_H

#include "opal/dgram/transport/state.h"

/* On failure `why` names the cause. Stop is needed either way, and may be repeated. */
bool dgram_background_start(dgram_transport_t *transport, dgram_text_t *why);
void dgram_background_stop(dgram_transport_t *transport);

/*
 * How the application's threads take and release the lock. Taking it reads the clock. Releasing it
 * has the background thread look in soon, in case this was the last call for a long time.
 */
static inline void dgram_background_lock(dgram_transport_t *transport)
{
    pthread_mutex_lock(&transport->lock);
    dgram_update_time(transport);
}

void dgram_background_unlock(dgram_transport_t *transport);

/* Says that the application has just polled, and so has no need of the thread. Under the lock. */
void dgram_background_postpone(dgram_transport_t *transport);

#endif
