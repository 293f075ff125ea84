/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided operations between two nodes whose streams are joined directly, with no packets. */
#include "opal/dgram/rma/rma.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define MEMORY_BYTES (2 * DGRAM_PIECE_BYTES)
#define MARGIN 16
#define AMPLE_CREDIT (64 * DGRAM_MIB)

typedef struct end {
    dgram_node_t node;
    dgram_rma_t rma;
    dgram_peer_t *peer;
} end_t;

static end_t origin;
static end_t target;
static _Alignas(8) uint8_t memory[MARGIN + MEMORY_BYTES + MARGIN];
static uint8_t local[MEMORY_BYTES];
static dgram_region_t *region;

static void open_end(end_t *end)
{
    dgram_node_init(&end->node, &(dgram_node_config_t){.peer_timeout = DGRAM_SECOND}, NULL);
    dgram_rma_init(&end->rma, &end->node);
    end->peer = dgram_peer_get(&end->node, 1, 1);
    end->peer->outbound[DGRAM_STREAM_ONE_SIDED].limit += AMPLE_CREDIT;
    end->peer->inbound[DGRAM_STREAM_ONE_SIDED].granted += AMPLE_CREDIT;
}

static int set_up(void **state)
{
    (void)state;
    open_end(&origin);
    open_end(&target);
    memset(memory, 0, sizeof memory);
    memset(local, 1, sizeof local);
    region = dgram_regions_add(&target.rma.regions, memory + MARGIN, MEMORY_BYTES);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    dgram_peers_destroy(&origin.node);
    dgram_rma_destroy(&origin.rma);
    dgram_peers_destroy(&target.node);
    dgram_rma_destroy(&target.rma);
    return 0;
}

/* Everything arrives twice, and is left unacknowledged. */
static void carry(end_t *from, end_t *to)
{
    const dgram_stream_t stream = DGRAM_STREAM_ONE_SIDED;
    dgram_outbound_t *outbound = &from->peer->outbound[stream];
    dgram_inbound_context_t context = {&to->node.receive_pool, &to->node.inbox[stream], to->peer,
                                       stream};
    size_t length = outbound->end - outbound->sent;
    uint8_t *bytes = malloc(length + 1);
    if (length > 0) {
        dgram_outbound_read(outbound, outbound->sent, bytes, length);
    }
    for (int copy = 0; copy < 2; copy++) {
        dgram_inbound_take(&to->peer->inbound[stream], &context, outbound->sent, bytes, length);
    }
    free(bytes);
    dgram_outbound_mark_sent(outbound, outbound->end, &from->node.finished[stream]);
    dgram_rma_serve(&to->rma);
}

static void acknowledge(end_t *end)
{
    dgram_outbound_t *outbound = &end->peer->outbound[DGRAM_STREAM_ONE_SIDED];
    dgram_outbound_mark_acked(outbound, &end->node.send_pool, outbound->sent,
                              &end->node.finished[DGRAM_STREAM_ONE_SIDED]);
    dgram_rma_serve(&end->rma);
}

static void round_trip(void)
{
    carry(&origin, &target);
    carry(&target, &origin);
}

static size_t take_completed(void)
{
    size_t count = 0;
    dgram_list_t completed;
    dgram_rma_take_completed(&origin.rma, &completed);
    DGRAM_LIST_FOREACH (link, &completed) {
        dgram_list_remove(link);
        count++;
    }
    return count;
}

static dgram_operation_t operation_at(dgram_rma_tag_t tag, int64_t offset, size_t bytes)
{
    return (dgram_operation_t){.tag = tag,
                               .key = region->key,
                               .address = (uintptr_t)region->base + (uint64_t)offset,
                               .local = local,
                               .bytes = bytes,
                               .atomic = {.kind = DGRAM_ATOMIC_ADD, .operand = 1}};
}

static void start(dgram_operation_t *operation)
{
    assert_int_equal(dgram_rma_start(&origin.rma, origin.peer, operation), DGRAM_START_OK);
}

static bool is_refused(dgram_operation_t operation)
{
    start(&operation);
    round_trip();
    acknowledge(&origin);
    acknowledge(&target);
    assert_int_equal(take_completed(), 1);
    return operation.refused;
}

static void only_the_registered_range_is_reached(void **state)
{
    (void)state;
    const int64_t outside[] = {
        -1,           -8,        MEMORY_BYTES - 7,
        MEMORY_BYTES, INT64_MIN, -(int64_t)(uintptr_t)region->base - 4 /* its end wraps */};
    for (dgram_rma_tag_t tag = DGRAM_TAG_PUT; tag <= DGRAM_TAG_ATOMIC; tag++) {
        for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
            assert_true(is_refused(operation_at(tag, outside[i], 8)));
        }
    }
    assert_true(memory[0] == 0 && memcmp(memory, memory + 1, sizeof memory - 1) == 0);
    assert_false(is_refused(operation_at(DGRAM_TAG_PUT, 0, MEMORY_BYTES)));
    assert_false(is_refused(operation_at(DGRAM_TAG_GET, MEMORY_BYTES, 0)));
    assert_memory_equal(region->base, local, MEMORY_BYTES);
    assert_int_equal(region->base[-1] | region->base[MEMORY_BYTES], 0);
}

static void an_old_key_fits_no_later_region(void **state)
{
    (void)state;
    dgram_operation_t put = operation_at(DGRAM_TAG_PUT, 0, 8);
    dgram_rma_withdraw(&target.rma, region);
    dgram_region_free(region);
    assert_true(is_refused(put));
    region = dgram_regions_add(&target.rma.regions, memory + MARGIN, MEMORY_BYTES);
    assert_true(is_refused(put));
    put.key = region->key + 1;
    assert_true(is_refused(put));
    put.key = region->key;
    assert_false(is_refused(put));
}

static void atomics_keep_to_their_width_at_any_alignment(void **state)
{
    (void)state;
    for (int64_t offset = 0; offset < 8; offset++) {
        uint32_t words[2];
        memset(region->base, 0xff, 16);
        assert_false(is_refused(operation_at(DGRAM_TAG_ATOMIC, offset, 4)));
        memcpy(words, region->base + offset, sizeof words);
        assert_true(words[0] == 0 && words[1] == UINT32_MAX && local[3] == 0xff && local[4] == 1);

        dgram_operation_t swap = operation_at(DGRAM_TAG_ATOMIC, offset + 4, 4);
        swap.atomic = (dgram_atomic_t){DGRAM_ATOMIC_COMPARE_SWAP, 7, UINT64_MAX /* a signed -1 */};
        assert_false(is_refused(swap));
        memcpy(words, region->base + offset, sizeof words);
        assert_true(words[0] == 0 && words[1] == 7);
    }
}

static void operations_are_bounded_and_apply_once(void **state)
{
    (void)state;
    static dgram_operation_t adds[DGRAM_OPERATIONS_MAX];
    dgram_operation_t extra = operation_at(DGRAM_TAG_ATOMIC, 0, 8);
    for (size_t i = 0; i < DGRAM_OPERATIONS_MAX; i++) {
        adds[i] = extra;
        start(&adds[i]);
    }
    assert_int_equal(dgram_rma_start(&origin.rma, origin.peer, &extra), DGRAM_START_BUSY);
    for (uint64_t due = DGRAM_REQUESTS_MAX; due <= DGRAM_OPERATIONS_MAX;
         due += DGRAM_REQUESTS_MAX) {
        round_trip();
        assert_int_equal(take_completed(), DGRAM_REQUESTS_MAX);
        assert_memory_equal(region->base, &due, sizeof due);
    }
}

/* The background thread completes operations while their caller drives no progress. */
static void completed_operations_count_until_they_are_taken(void **state)
{
    (void)state;
    static dgram_operation_t puts[DGRAM_OPERATIONS_MAX];
    dgram_operation_t extra = operation_at(DGRAM_TAG_PUT, 0, 8);
    for (size_t i = 0; i < DGRAM_OPERATIONS_MAX; i++) {
        puts[i] = extra;
        dgram_peer_t *peer = i % 2 == 0 ? origin.peer : NULL;
        assert_int_equal(dgram_rma_start(&origin.rma, peer, &puts[i]), DGRAM_START_OK);
        round_trip();
    }
    assert_int_equal(dgram_rma_start(&origin.rma, origin.peer, &extra), DGRAM_START_BUSY);
    assert_int_equal(dgram_rma_start(&origin.rma, NULL, &extra), DGRAM_START_BUSY);
    assert_int_equal(take_completed(), DGRAM_OPERATIONS_MAX);
    start(&extra);
}

static void one_reply_answers_a_run_of_puts(void **state)
{
    (void)state;
    dgram_operation_t puts[100];
    assert_false(is_refused(operation_at(DGRAM_TAG_PUT, 0, 8)));
    uint64_t replies = target.node.counters.messages_sent;
    for (size_t i = 0; i < 100; i++) {
        puts[i] = operation_at(DGRAM_TAG_PUT, 0, 8);
        start(&puts[i]);
    }
    round_trip();
    assert_int_equal(take_completed(), 100);
    assert_int_equal(target.node.counters.messages_sent, replies + 1);
}

static void lent_memory_is_held_until_acknowledged(void **state)
{
    (void)state;
    dgram_operation_t put = operation_at(DGRAM_TAG_PUT, 0, DGRAM_PIECE_BYTES);
    dgram_operation_t get = operation_at(DGRAM_TAG_GET, 0, DGRAM_PIECE_BYTES);
    start(&put);
    start(&get);
    round_trip();
    assert_int_equal(take_completed(), 1);
    acknowledge(&origin);
    assert_int_equal(take_completed(), 1);
    assert_int_equal(region->loans, 1);
    acknowledge(&target);
    assert_int_equal(region->loans, 0);
}

static void a_region_ties_both_ends_until_it_is_withdrawn(void **state)
{
    (void)state;
    dgram_operation_t get = operation_at(DGRAM_TAG_GET, 0, 8);
    assert_false(dgram_rma_depends_on(&origin.rma, origin.peer));
    start(&get);
    assert_true(dgram_rma_depends_on(&origin.rma, origin.peer));
    round_trip();
    assert_int_equal(take_completed(), 1);
    assert_true(dgram_rma_depends_on(&origin.rma, origin.peer));
    assert_true(dgram_rma_depends_on(&target.rma, target.peer));
    dgram_rma_withdraw(&target.rma, region);
    dgram_region_free(region);
    round_trip();
    assert_false(dgram_rma_depends_on(&origin.rma, origin.peer));
    assert_false(dgram_rma_depends_on(&target.rma, target.peer));
}

static void an_operation_on_a_lost_peer_never_completes(void **state)
{
    (void)state;
    dgram_operation_t put = operation_at(DGRAM_TAG_PUT, 0, DGRAM_PIECE_BYTES);
    dgram_operation_t later = put;
    start(&put);
    dgram_peer_end(origin.peer, DGRAM_PEER_SILENT);
    dgram_rma_serve(&origin.rma);
    assert_int_equal(take_completed(), 0);
    assert_true(dgram_rma_depends_on(&origin.rma, origin.peer));
    assert_int_equal(dgram_rma_start(&origin.rma, origin.peer, &later), DGRAM_START_LOST);
}

static void forge(end_t *from, uint8_t tag, const uint8_t *bytes, size_t length)
{
    dgram_outgoing_t message = {.tag = tag, .head = bytes, .head_bytes = length};
    dgram_peer_send(from->peer, DGRAM_STREAM_ONE_SIDED, &message, NULL);
}

/* Each comes while a get of 8 bytes is unanswered. */
static void malformed_messages_lose_their_sender(void **state)
{
    static const struct {
        uint8_t tag;
        size_t length;
        uint8_t bytes[40];
    } cases[] = {
        {DGRAM_TAG_PUT, 15, {0}},
        {DGRAM_TAG_GET, 19, {0}},
        {DGRAM_TAG_GET, 21, {0}},
        {DGRAM_TAG_GET, 20, {[16] = 0xff}},
        {DGRAM_TAG_ATOMIC, 33, {[16] = 8}},
        {DGRAM_TAG_ATOMIC, 34, {[16] = 0}},
        {DGRAM_TAG_ATOMIC, 34, {[16] = 8, [17] = DGRAM_ATOMIC_KINDS}},
        {DGRAM_TAG_STORED, 4, {[3] = 1}},
        {DGRAM_TAG_DATA, 7, {0}},
        {DGRAM_TAG_DATA, 9, {0}},
        {DGRAM_TAG_VALUE, 8, {0}},
        {DGRAM_TAG_BOND, 0, {0}},
        {DGRAM_TAG_BOND + 1, 0, {0}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        dgram_operation_t get = operation_at(DGRAM_TAG_GET, 0, 8);
        start(&get);
        forge(&target, cases[i].tag, cases[i].bytes, cases[i].length);
        carry(&target, &origin);
        assert_int_equal(origin.peer->state, DGRAM_PEER_MALFORMED);
        assert_int_equal(take_completed(), 0);
        assert_true(local[0] == 1 && local[8] == 1);
        tear_down(state);
        set_up(state);
    }
    forge(&target, DGRAM_TAG_REFUSED, NULL, 0); /* and this while nothing is */
    carry(&target, &origin);
    assert_int_equal(origin.peer->state, DGRAM_PEER_MALFORMED);
}

static void an_origin_that_never_waits_is_lost(void **state)
{
    (void)state;
    const uint8_t get[20] = {0};
    for (size_t i = 0; i <= 2 * (size_t)DGRAM_REQUESTS_MAX; i++) {
        forge(&origin, DGRAM_TAG_GET, get, sizeof get);
    }
    carry(&origin, &target);
    assert_int_equal(target.peer->state, DGRAM_PEER_MALFORMED);
}

#define joined_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        joined_test(only_the_registered_range_is_reached),
        joined_test(an_old_key_fits_no_later_region),
        joined_test(atomics_keep_to_their_width_at_any_alignment),
        joined_test(operations_are_bounded_and_apply_once),
        joined_test(completed_operations_count_until_they_are_taken),
        joined_test(one_reply_answers_a_run_of_puts),
        joined_test(lent_memory_is_held_until_acknowledged),
        joined_test(a_region_ties_both_ends_until_it_is_withdrawn),
        joined_test(an_operation_on_a_lost_peer_never_completes),
        joined_test(malformed_messages_lose_their_sender),
        joined_test(an_origin_that_never_waits_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
