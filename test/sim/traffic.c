/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/traffic.h"

#include "opal/dgram/protocol/output.h"

#include <search.h>
#include <stdlib.h>

#define PATTERN_STARTS 65536
#define HEAD_MAX_BYTES 64
#define IMMEDIATE_MAX_BYTES 256

typedef struct request {
    dgram_send_t send;
    sim_flow_t *flow;
    size_t length;
    uint8_t bytes[];
} request_t;

static void *flows; /* a tsearch() tree */
static uint64_t undelivered;
static uint64_t unfinished;

static const uint8_t *pattern(void)
{
    static uint64_t words[(DGRAM_MESSAGE_MAX_BYTES + PATTERN_STARTS) / sizeof(uint64_t)];
    if (words[0] == 0) {
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            words[i] = sim_hash(i + 1);
        }
    }
    return (const uint8_t *)words;
}

static dgram_outgoing_t message_of(const sim_flow_t *flow, uint32_t number)
{
    const sim_flow_config_t *config = &flow->config;
    uint64_t random = sim_hash(flow->salt + number);
    size_t length = config->bytes_max == 0
                        ? config->bytes
                        : sim_spread(sim_hash(random), config->bytes, config->bytes_max);
    const uint8_t *bytes = pattern() + random % PATTERN_STARTS;
    size_t head_bytes = dgram_min(length, (random >> 32) % HEAD_MAX_BYTES);
    return (dgram_outgoing_t){(uint8_t)number, bytes, head_bytes, bytes + head_bytes,
                              length - head_bytes};
}

/* As the BTL's sendi, which promises that the message has left. */
static bool send_at_once(sim_flow_t *flow, const dgram_outgoing_t *message)
{
    size_t length = message->head_bytes + message->body_bytes;
    if (flow->config.stream != DGRAM_STREAM_MESSAGES || length > IMMEDIATE_MAX_BYTES ||
        !dgram_output_is_clear(flow->peer, length, sim_now())) {
        return false;
    }
    dgram_peer_send(flow->peer, DGRAM_STREAM_MESSAGES, message, NULL);
    dgram_output_peer(flow->peer, sim_now());
    const dgram_outbound_t *outbound = &flow->peer->messages.outbound;
    SIM_CHECK(outbound->sent == outbound->end);
    flow->finished++;
    return true;
}

/* The body lives in its request, which is wiped once the send finishes. */
static void send_with_request(sim_flow_t *flow, dgram_outgoing_t message)
{
    request_t *request = sim_allocate(sizeof *request + message.body_bytes);
    *request = (request_t){.flow = flow, .length = message.body_bytes};
    message.body = memcpy(request->bytes, message.body, message.body_bytes);
    unfinished++;
    dgram_peer_send(flow->peer, flow->config.stream, &message, &request->send);
}

static bool may_send(const sim_flow_t *flow)
{
    return flow->sent < flow->config.messages &&
           (flow->config.window == 0 || flow->sent - flow->finished < flow->config.window);
}

static void send_next(sim_event_t *event)
{
    sim_flow_t *flow = DGRAM_CONTAINER(event, sim_flow_t, event);
    sim_host_t *host = sim_host(flow->config.from);
    if (host->exited || !may_send(flow)) {
        return;
    }
    if (sim_now() < host->suspended_until) {
        sim_schedule(event, host->suspended_until);
        return;
    }
    if (flow->peer == NULL) {
        flow->peer = sim_peer(host, sim_host(flow->config.to));
    }
    dgram_outgoing_t message = message_of(flow, flow->sent++);
    if (!sim_chance(50) || !send_at_once(flow, &message)) {
        send_with_request(flow, message);
    }
    host->deeds++;
    host->idle_polls = 0;
    sim_host_wake(host, sim_now());
    sim_schedule(event, sim_now() + sim_magnitude(0, flow->config.pause));
}

static uint64_t identity(const sim_flow_config_t *config)
{
    return ((uint64_t)config->from << 32 | config->to) * DGRAM_STREAMS + config->stream;
}

static int compare_flows(const void *left, const void *right)
{
    return (identity(left) > identity(right)) - (identity(left) < identity(right));
}

static sim_flow_t *find_flow(const sim_flow_config_t *config)
{
    sim_flow_t *const *found = tfind(config, &flows, compare_flows);
    return found != NULL ? *found : NULL;
}

static void extend(sim_flow_t *flow, uint32_t messages)
{
    flow->config.messages += messages;
    undelivered += messages;
    sim_schedule(&flow->event, sim_now());
}

sim_flow_t *sim_flow(const sim_flow_config_t *config)
{
    sim_flow_t *flow = find_flow(config);
    if (flow == NULL) {
        flow = sim_allocate(sizeof *flow);
        *flow = (sim_flow_t){
            .config = *config, .event = SIM_EVENT(send_next), .salt = sim_between(1, UINT64_MAX)};
        flow->config.messages = 0;
        SIM_CHECK(tsearch(flow, &flows, compare_flows) != NULL);
    }
    extend(flow, config->messages);
    return flow;
}

bool sim_traffic_done(void)
{
    return undelivered == 0 && unfinished == 0;
}

static void deliver(const sim_host_t *host, dgram_stream_t stream, const dgram_message_t *message)
{
    sim_flow_t *flow = find_flow(&(sim_flow_config_t){
        .from = (unsigned)message->peer->name, .to = host->index, .stream = stream});
    SIM_CHECK(flow != NULL && flow->delivered < flow->sent);
    dgram_outgoing_t expected = message_of(flow, flow->delivered);
    SIM_CHECK(message->tag == expected.tag);
    SIM_CHECK(message->length == expected.head_bytes + expected.body_bytes);
    SIM_CHECK(memcmp(message->bytes, expected.head, message->length) == 0);
    if (flow->delivered++ > 0) {
        flow->longest_gap = dgram_max(flow->longest_gap, sim_now() - flow->delivered_at);
    }
    flow->delivered_at = sim_now();
    undelivered--;
    if (flow->answer != NULL) {
        extend(flow->answer, 1);
    }
}

void sim_traffic_consume(sim_host_t *host)
{
    for (dgram_stream_t stream = 0; stream < DGRAM_STREAMS; stream++) {
        DGRAM_LIST_FOREACH (link, &host->node.inbox[stream]) {
            /* One-sided operations are served even while the application computes. */
            if (stream == DGRAM_STREAM_MESSAGES) {
                if (sim_now() < host->computes_until) {
                    sim_host_wake(host, host->computes_until);
                    break;
                }
                host->computes_until = sim_now() + host->consume_time;
            }
            dgram_message_t *message = DGRAM_CONTAINER(link, dgram_message_t, link);
            deliver(host, stream, message);
            dgram_message_release(message);
            host->deeds++;
        }
    }
}

void sim_traffic_finish(sim_host_t *host)
{
    for (dgram_stream_t stream = 0; stream < DGRAM_STREAMS; stream++) {
        DGRAM_LIST_FOREACH (link, &host->node.finished[stream]) {
            request_t *request = DGRAM_CONTAINER(link, request_t, send.link);
            sim_flow_t *flow = request->flow;
            SIM_CHECK(flow->config.stream == stream && flow->finished++ < flow->sent);
            SIM_CHECK(!request->send.dropped || host->may_lose_peers || host->exited);
            flow->dropped += request->send.dropped;
            unfinished--;
            if (flow->event.timer.deadline == DGRAM_NEVER && may_send(flow)) {
                sim_schedule(&flow->event, sim_now());
            }
            dgram_list_remove(link);
            explicit_bzero(request, sizeof *request + request->length);
            free(request);
        }
    }
}

void sim_traffic_free(void)
{
    SIM_CHECK(unfinished == 0);
    tdestroy(flows, free);
    flows = NULL;
    undelivered = 0;
}
