/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The one-sided parser with its state. An input is a script for two real nodes, which start
 * operations on each other, attach and detach memory, and forge requests and replies. Memory is
 * poisoned unless it is attached or lent, and an operation's buffers are freed when it completes.
 * Nothing may crash or leak, and if nothing was forged, nobody is lost and everything completes.
 */
#include "test/fuzz/script.h"
#include "test/fuzz/target.h"
#include "test/unit/one_sided_rig.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#define STEPS_MAX 100
#define ENTRIES_MAX 8
#define FORGERY_MAX_BYTES 300

/* The ranges that may be attached. They touch, and the last takes an operation of two pieces. */
#define SMALL_RANGES 3
#define SMALL_BYTES ((size_t)64)
#define ARENA_BYTES (DGRAM_PIECE_BYTES + 8 * SMALL_BYTES)

typedef struct side {
    end_t end;
    struct side *other;
    dgram_region_t *region;
    dgram_pool_t pool;
    struct call *calls[STEPS_MAX];
    _Alignas(SMALL_BYTES) uint8_t arena[ARENA_BYTES];
} side_t;

typedef struct call {
    dgram_operation_t operation;
    dgram_batch_t batch;
    uint8_t *results[ENTRIES_MAX];
    struct call **slot;
} call_t;

static side_t sides[2];
static bool forged;

static uint64_t draw_key(const side_t *owner)
{
    return owner->region->key ^ (draw() == UINT8_MAX ? dgram_read(&script, 8) : 0);
}

static uint64_t draw_address(const side_t *owner)
{
    uint8_t offset = draw();
    return (uintptr_t)owner->arena + (offset == UINT8_MAX ? dgram_read(&script, 8) : offset);
}

static void add_entry(side_t *side, const side_t *owner, call_t *call)
{
    dgram_entry_t entry = {.address = draw_address(owner), .element = draw() % RIG_ELEMENTS};
    entry.count = entry.element == RIG_GAPPED ? 1 : (uint16_t)draw_magnitude(6);
    uint8_t action = draw() % (entry.element == DGRAM_ELEMENT_BYTE ? RIG_ADD : RIG_ADD + 1);
    entry.action = action | (draw() & DGRAM_ACTION_FETCH);
    size_t bytes = (size_t)entry.count * rig_arithmetic.elements[entry.element].bytes;
    size_t operands = dgram_operands_of(action);
    dgram_demand_t demand = {operands * bytes, entry.action != action ? bytes : 0, 1};
    if (dgram_batch_may_take(&call->batch, demand) &&
        dgram_batch_grow(&call->batch, &side->pool, demand)) {
        uint8_t *result = call->results[call->batch.entry_count] =
            malloc(dgram_max(demand.fetched_bytes, 1));
        memset(dgram_batch_add(&call->batch, entry, demand.operand_bytes), draw(),
               demand.operand_bytes);
        dgram_batch_expect(&call->batch, (dgram_result_t){result, demand.fetched_bytes});
    }
}

static void free_call(side_t *side, call_t *call)
{
    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        free(call->results[i]);
    }
    dgram_batch_free(&call->batch, &side->pool);
    free(call->operation.local);
    *call->slot = NULL;
    free(call);
}

static void start_operation(side_t *side, call_t **slot)
{
    const side_t *owner = draw() % 8 == 0 ? side : side->other;
    call_t *call = *slot = calloc(1, sizeof *call);
    dgram_operation_t *operation = &call->operation;
    call->slot = slot;
    operation->tag = draw() % (DGRAM_TAG_BATCH + 1);
    operation->key = draw_key(owner);
    if (operation->tag == DGRAM_TAG_BATCH) {
        operation->batch = &call->batch;
        for (size_t left = 1 + draw() % ENTRIES_MAX; left > 0; left--) {
            add_entry(side, owner, call);
        }
    } else {
        operation->address = draw_address(owner);
        operation->bytes =
            operation->tag == DGRAM_TAG_ATOMIC ? 4U << draw() % 2 : draw_magnitude(11);
        operation->local = calloc(1, operation->bytes);
        operation->atomic = (dgram_atomic_t){.kind = draw() % DGRAM_ATOMIC_KINDS, .operand = 1};
    }
    if (dgram_rma_start(&side->end.rma, owner == side ? NULL : side->end.peer, operation) !=
        DGRAM_START_OK) {
        free_call(side, call);
    }
}

/* Its bytes are the script's, mixed with keys and addresses that the fuzzer could never guess. */
static void forge_message(side_t *side)
{
    uint8_t bytes[FORGERY_MAX_BYTES + UINT8_MAX] = {0};
    uint8_t *end = bytes;
    uint8_t tag = draw() % (DGRAM_TAG_BOND + 2);
    for (uint8_t part = draw(); part != 0 && end < bytes + FORGERY_MAX_BYTES; part = draw()) {
        if (part % 4 == 1) {
            end = dgram_write(end, draw_key(side->other), 8);
        } else if (part % 4 == 2) {
            end = dgram_write(end, draw_address(side->other), 8);
        } else {
            dgram_read_bytes(&script, end, part / 4);
            end += part / 4;
        }
    }
    forged = true;
    forge(&side->end, tag, bytes, (size_t)(end - bytes));
}

static void take_completed(side_t *side)
{
    dgram_list_t completed;
    dgram_rma_take_completed(&side->end.rma, &completed);
    DGRAM_LIST_FOREACH (link, &completed) {
        free_call(side, DGRAM_CONTAINER(link, call_t, operation.link));
    }
}

static void settle(side_t *side)
{
    carry(&side->end, &side->other->end);
    acknowledge(&side->end);
}

static void attach_or_detach(side_t *side, size_t index)
{
    size_t offset = index * SMALL_BYTES;
    dgram_memory_t range = {side->arena + offset,
                            index < SMALL_RANGES ? SMALL_BYTES : ARENA_BYTES - offset};
    if (dgram_region_attach(side->region, range) == DGRAM_ATTACH_OK) {
        ASAN_UNPOISON_MEMORY_REGION(range.base, range.bytes);
        return;
    }
    assert(dgram_region_detach(side->region, range.base).bytes == range.bytes);
    if (dgram_region_lends_from(side->region, range)) {
        settle(side);
    }
    assert(!dgram_region_lends_from(side->region, range));
    ASAN_POISON_MEMORY_REGION(range.base, range.bytes);
}

static void open_region(side_t *side)
{
    ASAN_POISON_MEMORY_REGION(side->arena, sizeof side->arena);
    side->region = dgram_regions_add(&side->end.rma.regions, (dgram_memory_t){0}, &rig_arithmetic);
    attach_or_detach(side, 0);
    attach_or_detach(side, SMALL_RANGES);
}

static void replace_region(side_t *side)
{
    dgram_rma_withdraw(&side->end.rma, side->region);
    settle(side);
    dgram_region_free(side->region);
    open_region(side);
}

static void take_step(size_t step)
{
    uint8_t choice = draw();
    side_t *side = &sides[choice % 2];
    switch (choice / 2 % 8) {
    case 0:
        carry(&side->end, &side->other->end);
        break;
    case 1:
        acknowledge(&side->end);
        break;
    case 2:
        take_completed(side);
        break;
    case 3:
        forge_message(side);
        break;
    case 4:
        attach_or_detach(side, draw() % (SMALL_RANGES + 1));
        break;
    case 5:
        replace_region(side);
        break;
    default:
        start_operation(side, &side->calls[step]);
    }
}

static void close_side(side_t *side)
{
    take_completed(side);
    assert(forged || (!dgram_peer_lost(side->end.peer) && side->end.rma.under_way == 0));
    close_end(&side->end);
    for (size_t i = 0; i < STEPS_MAX; i++) {
        if (side->calls[i] != NULL) {
            free_call(side, side->calls[i]);
        }
    }
    dgram_pool_drain(&side->pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    script = (dgram_reader_t){.next = data, .left = size};
    forged = false;
    for (size_t i = 0; i < 2; i++) {
        sides[i].other = &sides[1 - i];
        open_end(&sides[i].end);
        open_region(&sides[i]);
    }
    for (size_t step = 0; step < STEPS_MAX && script.left > 0; step++) {
        take_step(step);
    }
    /* Enough for the most that a script can queue to pass the limit on what is unanswered. */
    for (size_t turn = 0; turn < 20; turn++) {
        settle(&sides[turn % 2]);
    }
    close_side(&sides[0]);
    close_side(&sides[1]);
    return 0;
}
