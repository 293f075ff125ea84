/* SPDX-License-Identifier: BSD-3-Clause */

/* Moves packets between the channels and the protocol. The caller holds the lock. */
#ifndef DGRAM_PUMP_H
#define DGRAM_PUMP_H

#include "opal/dgram/transport/state.h"

/* Joins the open rails to the node's link. */
void dgram_pump_init(dgram_transport_t *transport);

/*
 * Each reads what has arrived, runs the timers that are due, and returns the number of trains.
 * The first favours the channels in use; the second leaves none out.
 */
size_t dgram_pump_read(dgram_transport_t *transport);
size_t dgram_pump_read_all(dgram_transport_t *transport);

/* These send only for a short while, so that ACKs are read in between. */
void dgram_pump_write(dgram_transport_t *transport);

/* With `more_to_come`, what does not fill a train is held for the next write. */
void dgram_pump_write_peer(dgram_transport_t *transport, dgram_peer_t *peer, bool more_to_come);

#endif
