/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening, draining and closing, and the table of peers. */
#include "opal/dgram/protocol/liveness.h"
#include "opal/dgram/transport/background.h"
#include "opal/dgram/transport/pump.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#define DRAIN_PAUSE (100 * DGRAM_US)
#define GOODBYE_PATIENCE (100 * DGRAM_MS)

static void describe_rails(dgram_rails_t *rails, dgram_node_config_t *config)
{
    config->contact.rail_count = (uint8_t)rails->count;
    for (size_t i = 0; i < rails->count; i++) {
        dgram_channel_t *data = dgram_rail_channel(rails->rail[i], DGRAM_DATA_CHANNEL);
        dgram_channel_t *priority = dgram_rail_channel(rails->rail[i], DGRAM_PRIORITY_CHANNEL);
        config->limits[i] = *dgram_channel_limits(data);
        config->contact.rail[i] = (dgram_contact_rail_t){
            .traits = *dgram_rail_traits(rails->rail[i]),
            .packet_bytes = (uint16_t)dgram_min(config->limits[i].packet_bytes, UINT16_MAX),
            .address = {*dgram_channel_address(data), *dgram_channel_address(priority)}};
    }
}

static bool start(dgram_transport_t *transport, dgram_text_t *why)
{
    dgram_node_config_t config = {.name = transport->config.name,
                                  .peer_timeout = transport->config.peer_timeout,
                                  .connect_timeout = transport->config.connect_timeout};
    describe_rails(&transport->rails, &config);
    dgram_pump_init(transport);
    int error = getentropy(&config.contact.key, sizeof config.contact.key) == 0 ? 0 : errno;
    dgram_node_init(&transport->node, &config, &transport->link);
    dgram_rma_init(&transport->rma, &transport->node);
    if (error != 0) {
        dgram_text_add(why, "No random key can be drawn: %s.", strerror(error));
        return false;
    }
    dgram_update_time(transport);
    return dgram_background_start(transport, why);
}

dgram_open_status_t dgram_transport_open(const dgram_transport_config_t *config,
                                         dgram_transport_t **transport, dgram_text_t *why)
{
    dgram_transport_t *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        dgram_text_add(why, "There is no memory for the transport.");
        return DGRAM_OPEN_UNAVAILABLE;
    }
    opened->config = *config;
    opened->background.timer_fd = -1;
    dgram_open_status_t status = dgram_rails_open(&config->fabric, &opened->rails, why);
    if (status != DGRAM_OPEN_OK) {
        free(opened);
        return status;
    }
    pthread_mutex_init(&opened->lock, NULL);
    if (!start(opened, why)) {
        dgram_transport_close(opened);
        return DGRAM_OPEN_UNAVAILABLE;
    }
    *transport = opened;
    return DGRAM_OPEN_OK;
}

/* Nothing is delivered any more, but a peer must not be left waiting for credit. */
static void drain_step(dgram_transport_t *transport)
{
    dgram_update_time(transport);
    size_t trains = dgram_pump_read_all(transport);
    DGRAM_LIST_FOREACH (link, &transport->node.inbox[DGRAM_STREAM_MESSAGES]) {
        dgram_message_release(DGRAM_CONTAINER(link, dgram_message_t, link));
    }
    dgram_pump_write(transport);
    if (trains == 0) {
        (void)nanosleep(&(struct timespec){.tv_nsec = DRAIN_PAUSE}, NULL);
    }
}

void dgram_transport_drain(dgram_transport_t *transport, void (*discard)(dgram_send_t *send),
                           void (*lost)(dgram_peer_t *peer))
{
    dgram_node_t *node = &transport->node;
    dgram_background_stop(transport);
    while (!dgram_liveness_close(node, dgram_update_time(transport))) {
        drain_step(transport);
    }
    dgram_time_t until = transport->now + GOODBYE_PATIENCE;
    dgram_pump_write(transport);
    while ((dgram_node_has_output(node) || transport->busy != 0) && transport->now < until) {
        drain_step(transport);
    }
    DGRAM_LIST_FOREACH (link, &node->finished[DGRAM_STREAM_MESSAGES]) {
        dgram_list_remove(link);
        discard(DGRAM_CONTAINER(link, dgram_send_t, link));
    }
    DGRAM_LIST_FOREACH (link, &node->lost) {
        lost(DGRAM_CONTAINER(link, dgram_peer_t, lost_link));
    }
}

void dgram_transport_close(dgram_transport_t *transport)
{
    dgram_background_stop(transport);
    for (uint32_t i = 0; i < transport->node.peer_count; i++) {
        dgram_peer_owner_t *owner = transport->node.peers[i]->owner;
        if (owner != NULL && transport->config.free_owner != NULL) {
            transport->config.free_owner(owner);
        }
    }
    dgram_peers_destroy(&transport->node);
    dgram_rma_destroy(&transport->rma);
    dgram_rails_close(&transport->rails);
    for (size_t rail = 0; rail < DGRAM_RAILS_MAX; rail++) {
        free(transport->trouble[rail].line);
    }
    pthread_mutex_destroy(&transport->lock);
    free(transport);
}

size_t dgram_transport_contact(const dgram_transport_t *transport, uint8_t *out)
{
    return dgram_contact_write(out, &transport->node.config.contact);
}

dgram_peer_t *dgram_transport_introduce(dgram_transport_t *transport, uint64_t name,
                                        const uint8_t *contact, size_t contact_bytes,
                                        bool same_host)
{
    dgram_background_lock(transport);
    dgram_peer_t *peer =
        dgram_peer_introduce(&transport->node, name, contact, contact_bytes, same_host);
    dgram_background_unlock(transport);
    return peer;
}

void dgram_transport_copy_queued(dgram_transport_t *transport, dgram_peer_t *peer)
{
    dgram_node_t *node = &transport->node;
    dgram_background_lock(transport);
    if (!dgram_outbound_copy_borrowed(&peer->messages.outbound, &node->send_pool,
                                      &node->finished[DGRAM_STREAM_MESSAGES])) {
        dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
    }
    dgram_background_unlock(transport);
}

dgram_counters_t dgram_transport_counters(dgram_transport_t *transport)
{
    dgram_background_lock(transport);
    dgram_counters_t counters = dgram_node_counters(&transport->node);
    dgram_background_unlock(transport);
    return counters;
}
