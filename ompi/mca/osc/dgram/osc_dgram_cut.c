/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/osc/dgram/osc_dgram_cut.h"

#include "ompi/mca/osc/dgram/osc_dgram_arithmetic.h"
#include "ompi/mca/osc/dgram/osc_dgram_queue.h"

#define ENTRY_MAX_BYTES (DGRAM_BATCH_BYTES - DGRAM_ENTRY_HEAD_BYTES)

typedef struct walk {
    osc_dgram_window_t *window;
    osc_dgram_target_t *target;
    const osc_dgram_access_t *access;
    const dgram_element_t *element;
    bool fetches;
    osc_dgram_cursor_t operands;
    osc_dgram_cursor_t result;
    osc_dgram_cursor_t remote;
} walk_t;

static void skip(osc_dgram_cursor_t *cursor, size_t bytes)
{
    while (bytes > 0) {
        bytes -= osc_dgram_cursor_take(cursor, bytes).bytes;
    }
}

static void gather(osc_dgram_cursor_t *cursor, uint8_t *out, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        dgram_memory_t run = osc_dgram_cursor_take(cursor, bytes - done);
        dgram_copy(out + done, run.base, run.bytes);
        done += run.bytes;
    }
}

static void expect(osc_dgram_cursor_t *cursor, dgram_batch_t *batch, size_t bytes)
{
    while (bytes > 0) {
        dgram_memory_t run = osc_dgram_cursor_take(cursor, bytes);
        dgram_batch_expect(batch, (dgram_result_t){run.base, run.bytes});
        bytes -= run.bytes;
    }
}

/* An element is never split. One that spans runs, as a pair with a gap does, goes alone. */
static size_t elements_in_next_entry(const walk_t *walk, size_t left)
{
    size_t bytes = dgram_min(dgram_min(left, ENTRY_MAX_BYTES), walk->remote.run.bytes);
    if (walk->fetches) {
        bytes = dgram_min(bytes, walk->result.run.bytes);
    }
    return walk->element->gap_bytes > 0 ? 1 : dgram_max(bytes / walk->element->bytes, 1);
}

/* Each of these two returns how many bytes it has dealt with, or 0 for want of memory. */
static size_t add_entry(walk_t *walk, uint8_t action, size_t left)
{
    size_t count = elements_in_next_entry(walk, left);
    size_t bytes = count * walk->element->bytes;
    dgram_demand_t demand = {.operand_bytes = dgram_operands_of(action) * bytes};
    if (walk->fetches) {
        demand.fetched_bytes = bytes;
        demand.results = bytes <= walk->result.run.bytes ? 1 : bytes;
        action |= DGRAM_ACTION_FETCH;
    }
    dgram_batch_t *batch = osc_dgram_queue_batch(walk->window, walk->target, demand);
    if (batch == NULL) {
        return 0;
    }
    dgram_entry_t entry = {(uintptr_t)walk->remote.run.base, (uint16_t)count, walk->access->element,
                           action};
    gather(&walk->operands, dgram_batch_add(batch, entry, demand.operand_bytes),
           demand.operand_bytes);
    expect(&walk->result, batch, demand.fetched_bytes);
    skip(&walk->remote, bytes);
    return bytes;
}

static size_t transfer(walk_t *walk, osc_dgram_cursor_t *local, size_t bytes)
{
    uintptr_t address = (uintptr_t)osc_dgram_cursor_take(&walk->remote, bytes).base;
    return osc_dgram_queue_transfer(walk->window, walk->target,
                                    walk->fetches ? DGRAM_TAG_GET : DGRAM_TAG_PUT, address,
                                    osc_dgram_cursor_take(local, bytes))
               ? bytes
               : 0;
}

static bool cut(walk_t *walk, uint8_t action, size_t left)
{
    osc_dgram_cursor_t *local = walk->fetches ? &walk->result : &walk->operands;
    while (left > 0) {
        size_t run = dgram_min(left, dgram_min(local->run.bytes, walk->remote.run.bytes));
        size_t done = walk->access->op == NULL && run > OSC_DGRAM_SMALL_BYTES
                          ? transfer(walk, local, run)
                          : add_entry(walk, action, left);
        if (done == 0) {
            return false;
        }
        left -= done;
    }
    return true;
}

int osc_dgram_cut(osc_dgram_window_t *window, osc_dgram_target_t *target,
                  const osc_dgram_access_t *access)
{
    walk_t walk; /* too large to clear */
    walk.window = window;
    walk.target = target;
    walk.access = access;
    walk.element = &osc_dgram_arithmetic.elements[access->element];
    size_t changed = osc_dgram_buffer_bytes(&access->operands);
    size_t remote = osc_dgram_buffer_bytes(&access->remote);
    size_t result = osc_dgram_buffer_bytes(&access->result);
    walk.fetches = result > 0;
    if (changed > remote || (walk.fetches && remote > result)) {
        return MPI_ERR_TRUNCATE;
    }
    if (changed % walk.element->bytes != 0 || remote % walk.element->bytes != 0) {
        return MPI_ERR_TYPE;
    }
    osc_dgram_cursor_open(&walk.operands, &access->operands);
    osc_dgram_cursor_open(&walk.result, &access->result);
    osc_dgram_cursor_open(&walk.remote, &access->remote);
    /* Elements beyond the last operand are only fetched. */
    bool done = cut(&walk, access->action, changed) &&
                cut(&walk, DGRAM_ACTION_NONE, walk.fetches ? remote - changed : 0);
    osc_dgram_cursor_close(&walk.operands);
    osc_dgram_cursor_close(&walk.result);
    osc_dgram_cursor_close(&walk.remote);
    return done ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}
