/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The shortcut: a second socket on an endpoint's own port, connected to the one address that the
 * endpoint has lately talked to, if there is just one. A connected socket spares the kernel a route
 * lookup at each end, which is an eighth of a short message's latency. Nothing changes on the wire.
 *
 * While it is open, that address's packets arrive there and not on the main socket. It is shut at
 * the first packet to or from any other address, at any error, and before anyone sleeps.
 */
#ifndef FASTUDP_SHORTCUT_H
#define FASTUDP_SHORTCUT_H

#include "opal/dgram/fastudp/objects.h"

/* Notes a packet to or from `address`. Returns whether the shortcut leads there. */
bool fastudp_shortcut_note(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address);

void fastudp_shortcut_shut(fastudp_endpoint_t *endpoint);

/* Which socket to read next, and what came of reading it: 0 or an errno. */
int fastudp_shortcut_next_socket(fastudp_endpoint_t *endpoint);
void fastudp_shortcut_was_read(fastudp_endpoint_t *endpoint, int socket, int error);

#endif
