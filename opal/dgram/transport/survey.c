/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/transport/survey.h"

#include "opal/dgram/transport/background.h"
#include "opal/dgram/transport/diagnosis.h"
#include "opal/dgram/transport/pump.h"

#define PAUSE (100 * DGRAM_US)

static size_t count_pathless(dgram_peer_t *const *peers, size_t count)
{
    size_t pathless = 0;
    for (size_t i = 0; i < count; i++) {
        pathless += peers[i]->favourite == NULL;
    }
    return pathless;
}

static void mark_sought(dgram_peer_t *const *peers, size_t count, bool sought)
{
    for (size_t i = 0; i < count; i++) {
        peers[i]->sought = sought;
        dgram_peer_wake_urgently(peers[i]);
    }
}

size_t dgram_survey_seek(dgram_transport_t *transport, dgram_peer_t *const *peers, size_t count,
                         dgram_time_t patience)
{
    dgram_background_lock(transport);
    dgram_time_t until = transport->now + patience;
    mark_sought(peers, count, true);
    while (count_pathless(peers, count) > 0 && transport->now < until) {
        dgram_pump_write(transport);
        dgram_background_unlock(transport);
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
        dgram_background_lock(transport);
        (void)dgram_pump_read_all(transport);
    }
    size_t pathless = count_pathless(peers, count);
    mark_sought(peers, count, false);
    dgram_pump_write(transport);
    dgram_background_unlock(transport);
    return pathless;
}

unsigned dgram_survey_path(dgram_transport_t *transport, const dgram_peer_t *peer,
                           dgram_path_t *copy)
{
    dgram_background_lock(transport);
    const dgram_path_t *best = peer->favourite;
    unsigned in_use = dgram_peer_lost(peer) ? 0 : peer->paths_in_use;
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        const dgram_path_t *path = dgram_path_of(link);
        if (in_use == 0 && (best == NULL || dgram_obstacle_of(path) > dgram_obstacle_of(best))) {
            best = path;
        }
    }
    *copy = best != NULL ? *best : (dgram_path_t){0};
    dgram_background_unlock(transport);
    return in_use;
}

void dgram_survey_vouch(dgram_transport_t *transport, dgram_peer_t *peer)
{
    dgram_background_lock(transport);
    peer->reachable = true;
    dgram_background_unlock(transport);
}

const dgram_contact_t *dgram_survey_rails(const dgram_transport_t *transport)
{
    return &transport->node.config.contact;
}
