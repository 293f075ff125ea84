/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fastudp/shortcut.h"

#include <errno.h>

#define STREAK_TO_OPEN 64
#define DISCARD_PORT 9

/* The main socket is read now and then, and as often as the shortcut once that has gone quiet. */
#define READS_PER_MAIN_READ 16
#define EMPTY_READS_BEFORE_QUIET 64

static bool aim(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address)
{
    return connect(endpoint->shortcut.socket, &address->any, endpoint->address_bytes) == 0;
}

static void open_shortcut(fastudp_endpoint_t *endpoint)
{
    fastudp_shortcut_t *shortcut = &endpoint->shortcut;
    if (shortcut->socket < 0) {
        shortcut->socket = fastudp_socket_twin(endpoint, &shortcut->partner);
        shortcut->open = shortcut->socket >= 0;
    } else {
        shortcut->open = aim(endpoint, &shortcut->partner);
    }
    shortcut->older = shortcut->open ? endpoint->socket : -1;
    shortcut->empty_reads = 0;
}

/* Aimed at a port that never sends, the socket gets nothing more, but keeps what it has. */
void fastudp_shortcut_shut(fastudp_endpoint_t *endpoint)
{
    fastudp_shortcut_t *shortcut = &endpoint->shortcut;
    shortcut->streak = 0;
    if (!shortcut->open) {
        return;
    }
    shortcut->open = false;
    shortcut->older = shortcut->socket;
    union fi_fastudp_address nobody = endpoint->address;
    fastudp_address_set_port(&nobody, DISCARD_PORT);
    if (!aim(endpoint, &nobody)) {
        fastudp_socket_close_twin(endpoint);
    }
}

bool fastudp_shortcut_note(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address)
{
    fastudp_shortcut_t *shortcut = &endpoint->shortcut;
    if (memcmp(address, &shortcut->partner, endpoint->address_bytes) != 0) {
        fastudp_shortcut_shut(endpoint);
        shortcut->partner = *address;
    } else if (!shortcut->open && endpoint->trains && shortcut->older < 0 &&
               ++shortcut->streak == STREAK_TO_OPEN) {
        open_shortcut(endpoint);
    }
    return shortcut->open;
}

int fastudp_shortcut_next_socket(fastudp_endpoint_t *endpoint)
{
    fastudp_shortcut_t *shortcut = &endpoint->shortcut;
    if (shortcut->older >= 0) {
        return shortcut->older;
    }
    unsigned period = shortcut->empty_reads < EMPTY_READS_BEFORE_QUIET ? READS_PER_MAIN_READ : 2;
    return shortcut->open && ++shortcut->reads % period != 0 ? shortcut->socket : endpoint->socket;
}

void fastudp_shortcut_was_read(fastudp_endpoint_t *endpoint, int socket, int error)
{
    fastudp_shortcut_t *shortcut = &endpoint->shortcut;
    if (socket == shortcut->older && error == EAGAIN) {
        shortcut->older = -1;
    }
    if (socket != shortcut->socket) {
        return;
    }
    shortcut->empty_reads = error == 0 ? 0 : shortcut->empty_reads + 1;
    if (error != 0 && error != EAGAIN) {
        fastudp_shortcut_shut(endpoint);
    }
}
