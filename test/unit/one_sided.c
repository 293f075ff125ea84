/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided operations between two nodes. */
#include "test/unit/one_sided_rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define MEMORY_BYTES (2 * DGRAM_PIECE_BYTES)
#define MARGIN 16

static end_t origin;
static end_t target;
static _Alignas(8) uint8_t memory[MARGIN + MEMORY_BYTES + MARGIN];
static uint8_t local[MEMORY_BYTES];
static uint8_t *const base = memory + MARGIN;
static dgram_region_t *region;

static dgram_region_t *add_region(void)
{
    return dgram_regions_add(&target.rma.regions, (dgram_memory_t){base, MEMORY_BYTES},
                             &rig_arithmetic);
}

static int set_up(void **state)
{
    (void)state;
    open_end(&origin);
    open_end(&target);
    memset(memory, 0, sizeof memory);
    memset(local, 1, sizeof local);
    region = add_region();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    close_end(&origin);
    close_end(&target);
    return 0;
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
                               .address = (uintptr_t)base + (uint64_t)offset,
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
        MEMORY_BYTES, INT64_MIN, -(int64_t)(uintptr_t)base - 4 /* its end wraps */};
    for (dgram_rma_tag_t tag = DGRAM_TAG_PUT; tag <= DGRAM_TAG_ATOMIC; tag++) {
        for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
            assert_true(is_refused(operation_at(tag, outside[i], 8)));
        }
    }
    assert_true(memory[0] == 0 && memcmp(memory, memory + 1, sizeof memory - 1) == 0);
    assert_false(is_refused(operation_at(DGRAM_TAG_PUT, 0, MEMORY_BYTES)));
    assert_false(is_refused(operation_at(DGRAM_TAG_GET, MEMORY_BYTES, 0)));
    assert_memory_equal(base, local, MEMORY_BYTES);
    assert_int_equal(base[-1] | base[MEMORY_BYTES], 0);
}

static void an_old_key_fits_no_later_region(void **state)
{
    (void)state;
    dgram_operation_t put = operation_at(DGRAM_TAG_PUT, 0, 8);
    dgram_rma_withdraw(&target.rma, region);
    dgram_region_free(region);
    assert_true(is_refused(put));
    region = add_region();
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
        memset(base, 0xff, 16);
        assert_false(is_refused(operation_at(DGRAM_TAG_ATOMIC, offset, 4)));
        memcpy(words, base + offset, sizeof words);
        assert_true(words[0] == 0 && words[1] == UINT32_MAX && local[3] == 0xff && local[4] == 1);

        dgram_operation_t swap = operation_at(DGRAM_TAG_ATOMIC, offset + 4, 4);
        swap.atomic = (dgram_atomic_t){DGRAM_ATOMIC_COMPARE_SWAP, 7, UINT64_MAX /* a signed -1 */};
        assert_false(is_refused(swap));
        memcpy(words, base + offset, sizeof words);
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
        assert_memory_equal(base, &due, sizeof due);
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
    assert_true(dgram_region_lends_from(region, (dgram_memory_t){base + DGRAM_PIECE_BYTES - 1, 1}));
    assert_false(dgram_region_lends_from(region, (dgram_memory_t){base + DGRAM_PIECE_BYTES, 1}));
    acknowledge(&target);
    assert_false(dgram_region_lends_from(region, (dgram_memory_t){base, MEMORY_BYTES}));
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
        {DGRAM_TAG_BATCH, 7, {0}},
        {DGRAM_TAG_REFUSED, 15, {0}},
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
    forge(&target, DGRAM_TAG_REFUSED, local, 16); /* and this while nothing is */
    carry(&target, &origin);
    assert_int_equal(origin.peer->state, DGRAM_PEER_MALFORMED);
}

static void an_origin_that_never_waits_is_lost(void **state)
{
    (void)state;
    uint8_t get[20];
    dgram_write(dgram_write(dgram_write(get, region->key, 8), (uintptr_t)base, 8),
                DGRAM_PIECE_BYTES, 4);
    for (size_t i = 0; i < 4 * DGRAM_REQUEST_BYTES_MAX / DGRAM_PIECE_BYTES; i++) {
        forge(&origin, DGRAM_TAG_GET, get, sizeof get);
    }
    carry(&origin, &target);
    assert_int_equal(target.peer->state, DGRAM_PEER_MALFORMED);
}

static bool reaches(int64_t offset, size_t bytes)
{
    return !is_refused(operation_at(DGRAM_TAG_GET, offset, bytes));
}

static dgram_attach_t attach(size_t offset, size_t bytes)
{
    return dgram_region_attach(region, (dgram_memory_t){base + offset, bytes});
}

static void only_attached_ranges_are_reached(void **state)
{
    (void)state;
    assert_int_equal(dgram_region_detach(region, base + 1).bytes, 0);
    assert_int_equal(dgram_region_detach(region, base).bytes, MEMORY_BYTES);
    assert_false(reaches(0, 1));
    assert_true(attach(30, 10) == DGRAM_ATTACH_OK && attach(0, 10) == DGRAM_ATTACH_OK &&
                attach(10, 10) == DGRAM_ATTACH_OK);
    assert_true(attach(19, 2) == DGRAM_ATTACH_OVERLAPS && attach(20, 11) == DGRAM_ATTACH_OVERLAPS);
    assert_true(reaches(0, 20) && reaches(30, 10));
    assert_false(reaches(0, 21) || reaches(15, 20) || reaches(25, 1) || reaches(29, 2));
    assert_int_equal(dgram_region_detach(region, base + 10).bytes, 10);
    assert_true(reaches(0, 10) && !reaches(0, 11) && reaches(30, 10));
}

/* Its operands are all `operand`, and it fetches to the next part of `local`. */
static void add_entry(dgram_batch_t *batch, dgram_entry_t entry, size_t operand_bytes, int operand)
{
    size_t bytes = (size_t)entry.count * rig_arithmetic.elements[entry.element].bytes;
    dgram_demand_t demand = {operand_bytes, entry.action & DGRAM_ACTION_FETCH ? bytes : 0, 1};
    assert_true(dgram_batch_grow(batch, &origin.node.send_pool, demand));
    entry.address += (uintptr_t)base;
    memset(dgram_batch_add(batch, entry, operand_bytes), operand, operand_bytes);
    dgram_batch_expect(batch, (dgram_result_t){local + batch->fetched_bytes, demand.fetched_bytes});
}

/* Sends the batch and frees it. */
static dgram_operation_t run_batch(dgram_batch_t *batch)
{
    dgram_operation_t operation = {.tag = DGRAM_TAG_BATCH, .key = region->key, .batch = batch};
    start(&operation);
    round_trip();
    acknowledge(&origin);
    assert_int_equal(take_completed(), !dgram_peer_lost(target.peer));
    dgram_batch_free(batch, &origin.node.send_pool);
    return operation;
}

static void a_batch_applies_in_order_and_keeps_to_its_elements(void **state)
{
    (void)state;
    const uint8_t fetch = DGRAM_ACTION_FETCH;
    dgram_batch_t batch = {0};
    add_entry(&batch, (dgram_entry_t){1, 4, DGRAM_ELEMENT_BYTE, DGRAM_ACTION_REPLACE}, 4, 2);
    add_entry(&batch, (dgram_entry_t){1, 1, RIG_WORD, RIG_ADD | fetch}, 4, 3);
    add_entry(&batch, (dgram_entry_t){0, 1, RIG_GAPPED, RIG_ADD | fetch}, 6, 1);
    add_entry(&batch, (dgram_entry_t){8, 2, RIG_PADDED, RIG_ADD}, 24, 7);
    add_entry(&batch, (dgram_entry_t){1, 1, RIG_WORD, DGRAM_ACTION_COMPARE_SWAP}, 8, 9);
    add_entry(&batch, (dgram_entry_t){31, 2, DGRAM_ELEMENT_BYTE, DGRAM_ACTION_NONE | fetch}, 0, 0);
    assert_false(run_batch(&batch).refused);
    assert_memory_equal(local, ((uint8_t[]){2, 2, 2, 2, 0, 5, 5, 0, 0, 0, 7, 0, 1}), 13);
    assert_memory_equal(base, ((uint8_t[]){1, 6, 5, 5, 6, 1, 1, 1, 7}), 9);
}

static void a_batch_stops_at_what_it_may_not_reach(void **state)
{
    (void)state;
    dgram_batch_t batch = {0};
    add_entry(&batch, (dgram_entry_t){MEMORY_BYTES - 7, 1, RIG_GAPPED, RIG_ADD}, 6, 1);
    add_entry(&batch, (dgram_entry_t){0, 1, RIG_WORD, RIG_ADD}, 4, 1);
    dgram_operation_t outcome = run_batch(&batch);
    assert_true(outcome.refused && outcome.refusal.bytes == 8);
    assert_int_equal(outcome.refusal.address, (uintptr_t)base + MEMORY_BYTES - 7);

    region->arithmetic = NULL; /* as the memory of osc/rdma's locks has none */
    batch = (dgram_batch_t){0};
    add_entry(&batch, (dgram_entry_t){0, 1, RIG_WORD, RIG_ADD}, 4, 1);
    assert_true(run_batch(&batch).refused);
    assert_true(memory[0] == 0 && memcmp(memory, memory + 1, sizeof memory - 1) == 0);
}

/* Where the second entry went shows in its refusal. */
static void an_entry_like_the_last_has_a_short_head_if_it_is_near(void **state)
{
    (void)state;
    const uint64_t far = DGRAM_STEP_BIAS;
    const uint64_t steps[] = {(uint64_t)-1, -far, far - 1, -far - 1, far};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        dgram_batch_t batch = {0};
        add_entry(&batch, (dgram_entry_t){0, 1, RIG_WORD, RIG_ADD}, 4, 1);
        size_t first = batch.entries.bytes;
        add_entry(&batch, (dgram_entry_t){steps[i], 1, RIG_WORD, RIG_ADD}, 4, 1);
        assert_int_equal(batch.entries.bytes - first, i < 3 ? 8 : 16);
        assert_int_equal(run_batch(&batch).refusal.address, (uintptr_t)base + steps[i]);
    }
    dgram_batch_t headless = {.last_form = DGRAM_SHORT_HEAD, .last_address = (uintptr_t)base};
    add_entry(&headless, (dgram_entry_t){0}, 0, 0);
    run_batch(&headless);
    assert_int_equal(target.peer->state, DGRAM_PEER_MALFORMED);
}

/* Four words, the last two of which are applied as a run. */
static dgram_batch_t run_of_words(uint8_t action, uint64_t last_address)
{
    dgram_batch_t batch = {0};
    for (int i = 1; i <= 3; i++) {
        add_entry(&batch, (dgram_entry_t){(uint64_t)i, 1, RIG_WORD, action}, 4, i);
    }
    add_entry(&batch, (dgram_entry_t){last_address, 1, RIG_WORD, action}, 4, 4);
    return batch;
}

static void a_run_of_words_is_checked_like_any_entries(void **state)
{
    (void)state;
    dgram_batch_t batch = run_of_words(RIG_ADD, MEMORY_BYTES - 3);
    assert_int_equal(run_batch(&batch).refusal.address, (uintptr_t)base + MEMORY_BYTES - 3);
    assert_memory_equal(base, ((uint8_t[]){0, 1, 3, 6, 6, 5, 3, 0}), 8);
    assert_int_equal(base[MEMORY_BYTES - 1], 0);
    assert_int_equal(target.node.counters.one_sided_served, 3);

    batch = run_of_words(DGRAM_ACTION_REPLACE, 8);
    batch.entries.bytes--;
    run_batch(&batch);
    assert_int_equal(target.peer->state, DGRAM_PEER_MALFORMED);
    assert_memory_equal(base, ((uint8_t[]){0, 1, 2, 3, 3, 3, 3, 0, 0}), 9);
}

static void malformed_entries_lose_their_sender(void **state)
{
    static const struct {
        dgram_entry_t entry;
        size_t operand_bytes;
    } cases[] = {
        {{0, 2, RIG_WORD, RIG_ADD}, 7},
        {{0, 1, RIG_WORD, DGRAM_ACTION_COMPARE_SWAP}, 4},
        {{0, 1, RIG_WORD, DGRAM_ACTION_NONE}, DGRAM_ENTRY_HEAD_BYTES - 1},
        {{0, 1, RIG_WORD, DGRAM_ACTION_NONE}, DGRAM_SHORT_HEAD_BYTES - 1},
        {{0, 1, RIG_WORD, RIG_ADD + 1}, 4},
        {{0, 1, RIG_WORD, DGRAM_ACTIONS + RIG_ADD}, 4},
        {{0, 1, DGRAM_ELEMENT_BYTE, RIG_ADD}, 1},
        {{0, 1, RIG_ELEMENTS, DGRAM_ACTION_REPLACE}, 0},
        {{0, 2, RIG_GAPPED, RIG_ADD}, 12},
        {{0, DGRAM_BATCH_BYTES / 4 + 1, RIG_WORD, DGRAM_ACTION_FETCH}, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        dgram_batch_t batch = {0};
        add_entry(&batch, cases[i].entry, cases[i].operand_bytes, 1);
        run_batch(&batch);
        assert_int_equal(target.peer->state, DGRAM_PEER_MALFORMED);
        assert_int_equal(base[0], 0);
        tear_down(state);
        set_up(state);
    }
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
        joined_test(only_attached_ranges_are_reached),
        joined_test(a_batch_applies_in_order_and_keeps_to_its_elements),
        joined_test(a_batch_stops_at_what_it_may_not_reach),
        joined_test(a_run_of_words_is_checked_like_any_entries),
        joined_test(an_entry_like_the_last_has_a_short_head_if_it_is_near),
        joined_test(malformed_entries_lose_their_sender),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
