/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/apply.h"

/* Misaligned elements are reduced in copies of this size. */
#define CHUNK_BYTES 1024

/* An entry that has been checked. */
typedef struct step {
    const dgram_arithmetic_t *arithmetic;
    const dgram_element_t *element;
    dgram_entry_t entry; /* its action without DGRAM_ACTION_FETCH */
    size_t bytes;        /* of its elements, packed */
    const uint8_t *operands;
    uint8_t *fetched; /* NULL if it fetches nothing */
} step_t;

static void unpack(const dgram_element_t *element, uint8_t *object, const uint8_t *packed)
{
    size_t rest = (size_t)element->bytes - element->gap_at;
    memcpy(object, packed, element->gap_at);
    memcpy(object + element->gap_at + element->gap_bytes, packed + element->gap_at, rest);
}

static void pack(const dgram_element_t *element, uint8_t *packed, const uint8_t *object)
{
    size_t rest = (size_t)element->bytes - element->gap_at;
    memcpy(packed, object, element->gap_at);
    memcpy(packed + element->gap_at, object + element->gap_at + element->gap_bytes, rest);
}

static void call_reduce(const step_t *step, const uint8_t *operands, uint8_t *values, size_t count)
{
    step->arithmetic->reduce(step->entry.action, step->entry.element, operands, values, count);
}

static void reduce_padded(const step_t *step, uint8_t *values)
{
    _Alignas(max_align_t) uint8_t operand[DGRAM_ELEMENT_MAX_BYTES] = {0};
    _Alignas(max_align_t) uint8_t value[DGRAM_ELEMENT_MAX_BYTES] = {0};
    for (size_t at = 0; at < step->bytes; at += step->element->bytes) {
        unpack(step->element, operand, step->operands + at);
        unpack(step->element, value, values + at);
        call_reduce(step, operand, value, 1);
        pack(step->element, values + at, value);
    }
}

static void reduce_unpadded(const step_t *step, uint8_t *values)
{
    _Alignas(max_align_t) uint8_t operands[CHUNK_BYTES];
    _Alignas(max_align_t) uint8_t aligned[CHUNK_BYTES];
    const size_t width = step->element->bytes;
    const bool in_place = ((uintptr_t)values & (step->element->alignment - 1U)) == 0;
    for (size_t done = 0; done < step->entry.count;) {
        size_t count = step->entry.count - done;
        count = count * width <= CHUNK_BYTES ? count : CHUNK_BYTES / width;
        uint8_t *part = values + done * width;
        dgram_copy(operands, step->operands + done * width, count * width);
        if (in_place) {
            call_reduce(step, operands, part, count);
        } else {
            memcpy(aligned, part, count * width);
            call_reduce(step, operands, aligned, count);
            memcpy(part, aligned, count * width);
        }
        done += count;
    }
}

static inline void act_on_packed(const step_t *step, uint8_t *values)
{
    const uint8_t action = step->entry.action;
    if (step->fetched != NULL) {
        dgram_copy(step->fetched, values, step->bytes);
    }
    if (action == DGRAM_ACTION_REPLACE ||
        (action == DGRAM_ACTION_COMPARE_SWAP &&
         memcmp(values, step->operands + step->bytes, step->bytes) == 0)) {
        dgram_copy(values, step->operands, step->bytes);
    } else if (action >= DGRAM_ACTION_REDUCE && step->element->extent == step->element->bytes) {
        reduce_unpadded(step, values);
    } else if (action >= DGRAM_ACTION_REDUCE) {
        reduce_padded(step, values);
    }
}

static void act_around_gap(const step_t *step, uint8_t *memory)
{
    uint8_t packed[DGRAM_ELEMENT_MAX_BYTES];
    pack(step->element, packed, memory);
    act_on_packed(step, packed);
    if (step->entry.action != DGRAM_ACTION_NONE) {
        unpack(step->element, memory, packed);
    }
}

static dgram_entry_t read_head(dgram_reader_t *reader)
{
    uint64_t address = dgram_read(reader, 8);
    uint64_t what = dgram_read(reader, 4);
    return (dgram_entry_t){address, (uint16_t)(what >> 16), (uint8_t)(what >> 8), (uint8_t)what};
}

/* `room` is what the reply has left. */
static bool read_step(dgram_reader_t *reader, dgram_memory_t room, step_t *step)
{
    step->entry = read_head(reader);
    step->fetched = step->entry.action & DGRAM_ACTION_FETCH ? room.base : NULL;
    const uint8_t action = step->entry.action &= (uint8_t)~DGRAM_ACTION_FETCH;
    step->element = &step->arithmetic->elements[step->entry.element];
    step->bytes = (size_t)step->entry.count * step->element->bytes;
    step->operands = reader->next;
    size_t operand_bytes = action == DGRAM_ACTION_NONE           ? 0
                           : action == DGRAM_ACTION_COMPARE_SWAP ? 2 * step->bytes
                                                                 : step->bytes;
    if (reader->failed || action >= DGRAM_ACTIONS || !(step->element->actions >> action & 1) ||
        (step->element->gap_bytes > 0 && step->entry.count != 1) || operand_bytes > reader->left ||
        (step->fetched != NULL && step->bytes > room.bytes)) {
        return false;
    }
    reader->next += operand_bytes;
    reader->left -= operand_bytes;
    return true;
}

dgram_applied_t dgram_apply(const dgram_region_t *region, const uint8_t *entries, size_t bytes,
                            uint8_t *fetched)
{
    dgram_reader_t reader = {.next = entries, .left = bytes};
    if (region == NULL || region->arithmetic == NULL) {
        return (dgram_applied_t){DGRAM_APPLY_REFUSED, .refusal.address = dgram_read(&reader, 8)};
    }
    dgram_memory_t room = {fetched, DGRAM_BATCH_BYTES};
    size_t count = 0;
    for (; reader.left > 0; count++) {
        step_t step = {.arithmetic = region->arithmetic};
        if (!read_step(&reader, room, &step)) {
            return (dgram_applied_t){DGRAM_APPLY_MALFORMED, .entries = count};
        }
        size_t span = step.bytes + step.element->gap_bytes;
        uint8_t *memory = dgram_region_at(region, step.entry.address, span);
        if (memory == NULL) {
            return (dgram_applied_t){DGRAM_APPLY_REFUSED, count, 0, {step.entry.address, span}};
        }
        if (span == step.bytes) {
            act_on_packed(&step, memory);
        } else {
            act_around_gap(&step, memory);
        }
        if (step.fetched != NULL) {
            room = (dgram_memory_t){room.base + step.bytes, room.bytes - step.bytes};
        }
    }
    return (dgram_applied_t){DGRAM_APPLIED, count, .fetched_bytes = (size_t)(room.base - fetched)};
}
