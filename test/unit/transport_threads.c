/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Two transports in one process, each driven by several threads through every thread-safe call,
 * under loss. The threads pause together now and then, which hands the work to the background
 * threads. CI runs this under ThreadSanitizer.
 */
#include "opal/dgram/transport/diagnosis.h"
#include "opal/dgram/transport/one_sided.h"
#include "test/unit/fabric_support.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define SIDES 2
#define THREADS_PER_SIDE 4
#define ROUNDS 60
#define ROUNDS_PER_PAUSE 10
#define PAUSE_US 12000
#define LARGEST (300 * DGRAM_KIB)
#define PATIENCE_SECONDS 120

typedef struct side {
    dgram_transport_t *transport;
    dgram_peer_owner_t owner; /* of its peer */
    dgram_peer_t *_Atomic peer;
    struct side *other;
    _Atomic uint32_t received[THREADS_PER_SIDE];
    uint64_t counter;
    dgram_region_t *counter_region;
} side_t;

typedef struct worker {
    pthread_t thread;
    side_t *side;
    uint8_t index;
    dgram_send_t send;
    dgram_operation_t operation;
    atomic_bool done;
    uint8_t out[LARGEST];
    uint8_t in[LARGEST];
    uint8_t window[LARGEST]; /* registered with the other side */
} worker_t;

static side_t sides[SIDES];
static worker_t workers[SIDES * THREADS_PER_SIDE];
static pthread_barrier_t pause_barrier;
static atomic_uint faults; /* cmocka's assertions work only in the main thread */
static atomic_uint reports;

static size_t size_for(uint32_t round)
{
    const size_t sizes[] = {1, 100, 1400, 20000, 8, LARGEST, 64};
    return sizes[round % COUNT_OF(sizes)];
}

static void on_received(dgram_message_t *message)
{
    side_t *side = DGRAM_CONTAINER(message->peer->owner, side_t, owner);
    uint32_t round = side->received[message->tag]++;
    faults += message->length != size_for(round) || message->bytes[0] != (uint8_t)round ||
              memcmp(message->bytes, message->bytes + 1, message->length - 1) != 0;
}

static void on_finished(dgram_send_t *send)
{
    faults += send->dropped;
    DGRAM_CONTAINER(send, worker_t, send)->done = true;
}

static void on_completed(dgram_operation_t *operation)
{
    faults += operation->refused;
    DGRAM_CONTAINER(operation, worker_t, operation)->done = true;
}

static void on_lost(dgram_peer_t *peer)
{
    (void)peer;
    faults++;
}

static void on_tick(void)
{
}

static void on_report(const dgram_counters_t *counters)
{
    (void)counters;
    reports++;
}

static void progress(const side_t *side)
{
    static const dgram_handler_t handler = {on_received, on_finished, on_lost, on_tick};
    if (dgram_transport_progress(side->transport, &handler) == 0) {
        sched_yield();
    }
}

static void await_done(worker_t *worker)
{
    while (!atomic_exchange(&worker->done, false)) {
        progress(worker->side);
    }
}

static void send_message(worker_t *worker, size_t bytes)
{
    const side_t *side = worker->side;
    dgram_outgoing_t message = {.tag = worker->index, .body = worker->out, .body_bytes = bytes};
    if (!dgram_transport_send_now(side->transport, side->peer, &message) &&
        !dgram_transport_send(side->transport, side->peer, &message, &worker->send, true)) {
        await_done(worker);
    }
}

static void operate(worker_t *worker, dgram_rma_tag_t tag, const dgram_region_t *region,
                    uint8_t *local, size_t bytes)
{
    worker->operation = (dgram_operation_t){.tag = tag,
                                            .key = region->key,
                                            .address = (uintptr_t)region->ranges->base,
                                            .local = local,
                                            .bytes = bytes,
                                            .atomic = {.kind = DGRAM_ATOMIC_ADD, .operand = 1},
                                            .completed = on_completed};
    faults += dgram_transport_start(worker->side->transport, worker->side->peer,
                                    &worker->operation) != DGRAM_START_OK;
    await_done(worker);
}

static void visit_window(worker_t *worker, size_t bytes)
{
    const side_t *other = worker->side->other;
    dgram_region_t *region =
        dgram_transport_register(other->transport, (dgram_memory_t){worker->window, bytes}, NULL);
    operate(worker, DGRAM_TAG_PUT, region, worker->out, bytes);
    operate(worker, DGRAM_TAG_GET, region, worker->in, bytes);
    operate(worker, DGRAM_TAG_ATOMIC, other->counter_region, NULL, sizeof other->counter);
    dgram_transport_deregister(other->transport, region);
    faults += memcmp(worker->in, worker->out, bytes) != 0;
    memset(worker->window, 0, bytes); /* a race, if the transport could still read it */
}

static void look_around(const side_t *side)
{
    dgram_diagnosis_t diagnosis = {0};
    dgram_transport_await(side->transport, side->peer, false);
    dgram_diagnose(side->transport, side->peer, &diagnosis);
    (void)dgram_transport_depends_on(side->transport, side->peer);
    faults += dgram_transport_counters(side->transport).peers_lost != 0;
}

static void introduce(side_t *side)
{
    uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
    size_t bytes = dgram_transport_contact(side->other->transport, contact);
    dgram_peer_t *peer = dgram_transport_introduce(side->transport, (uint64_t)(side->other - sides),
                                                   contact, bytes, true);
    peer->owner = &side->owner;
    side->peer = peer;
}

static void *work(void *argument)
{
    worker_t *worker = argument;
    introduce(worker->side);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        if (round % ROUNDS_PER_PAUSE == 0) {
            pthread_barrier_wait(&pause_barrier);
            usleep(PAUSE_US * (worker->side == &sides[round / ROUNDS_PER_PAUSE % SIDES]));
        }
        memset(worker->out, (int)round, size_for(round));
        send_message(worker, size_for(round));
        visit_window(worker, size_for(round));
        look_around(worker->side);
        while (worker->side->received[worker->index] <= round) {
            progress(worker->side);
        }
    }
    return NULL;
}

static void open_side(size_t index)
{
    side_t *side = &sides[index];
    const dgram_transport_config_t config = {.name = index,
                                             .peer_timeout = PATIENCE_SECONDS * DGRAM_SECOND,
                                             .connect_timeout = PATIENCE_SECONDS * DGRAM_SECOND,
                                             .report_interval = 5 * DGRAM_MS,
                                             .report = on_report};
    *side = (side_t){.owner.label = "the other side", .other = &sides[1 - index]};
    assert_int_equal(dgram_transport_open(&config, &side->transport, &why), DGRAM_OPEN_OK);
    side->counter_region = dgram_transport_register(
        side->transport, (dgram_memory_t){(uint8_t *)&side->counter, sizeof side->counter}, NULL);
}

static void many_threads_under_loss(void **state)
{
    (void)state;
    alarm(PATIENCE_SECONDS);
    dgram_log_open(0, NULL);
    ip("link add rail0 type veth peer rail1\n"
       "address add 10.77.0.1/24 dev rail0\naddress add 10.77.1.1/24 dev rail1\n"
       "link set rail0 up\nlink set rail1 up");
    assert_int_equal(
        system("PATH=$PATH:/usr/sbin:/sbin nft 'table inet lossy { chain input { "
               "type filter hook input priority 0; numgen random mod 30 0 drop; }; }'"),
        0);
    pthread_barrier_init(&pause_barrier, NULL, COUNT_OF(workers));
    open_side(0);
    open_side(1);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i].side = &sides[i % SIDES];
        workers[i].index = (uint8_t)(i / SIDES);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        pthread_join(workers[i].thread, NULL);
    }
    for (side_t *side = sides; side < sides + SIDES; side++) {
        assert_true(dgram_transport_counters(side->transport).packets_resent > 0);
        dgram_transport_drain(side->transport, on_finished, on_lost);
        dgram_transport_close(side->transport);
        assert_int_equal(side->counter, THREADS_PER_SIDE * ROUNDS);
    }
    assert_int_equal(faults, 0);
    assert_true(reports > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {network_test(many_threads_under_loss)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
