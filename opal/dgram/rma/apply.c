/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/apply.h"

/* Misaligned elements are reduced in copies of this size. */
#define CHUNK_BYTES 1024

/* What a full head says apart from the address, checked. */
typedef struct form {
    const dgram_arithmetic_t *arithmetic;
    const dgram_element_t *element;
    uint8_t element_number;
    uint8_t action; /* without DGRAM_ACTION_FETCH */
    size_t count;
    size_t bytes; /* of its elements, packed */
    size_t span;  /* in the region */
    size_t operand_bytes;
    size_t fetched_bytes;
} form_t;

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

static void call_reduce(const form_t *form, const uint8_t *operands, uint8_t *values, size_t count)
{
    form->arithmetic->reduce(form->action, form->element_number, operands, values, count);
}

static bool is_aligned(const form_t *form, const uint8_t *values)
{
    return ((uintptr_t)values & (form->element->alignment - 1U)) == 0;
}

static void reduce_padded(const form_t *form, const uint8_t *operands, uint8_t *values)
{
    _Alignas(max_align_t) uint8_t operand[DGRAM_ELEMENT_MAX_BYTES] = {0};
    _Alignas(max_align_t) uint8_t value[DGRAM_ELEMENT_MAX_BYTES] = {0};
    for (size_t at = 0; at < form->bytes; at += form->element->bytes) {
        unpack(form->element, operand, operands + at);
        unpack(form->element, value, values + at);
        call_reduce(form, operand, value, 1);
        pack(form->element, values + at, value);
    }
}

static void reduce_in_chunks(const form_t *form, const uint8_t *operands, uint8_t *values)
{
    _Alignas(max_align_t) uint8_t aligned_operands[CHUNK_BYTES];
    _Alignas(max_align_t) uint8_t aligned_values[CHUNK_BYTES];
    const size_t width = form->element->bytes;
    for (size_t done = 0; done < form->count; done += CHUNK_BYTES / width) {
        size_t count = dgram_min(form->count - done, CHUNK_BYTES / width);
        uint8_t *part = values + done * width;
        memcpy(aligned_operands, operands + done * width, count * width);
        if (is_aligned(form, values)) {
            call_reduce(form, aligned_operands, part, count);
        } else {
            memcpy(aligned_values, part, count * width);
            call_reduce(form, aligned_operands, aligned_values, count);
            memcpy(part, aligned_values, count * width);
        }
    }
}

static inline void reduce(const form_t *form, const uint8_t *operands, uint8_t *values)
{
    _Alignas(max_align_t) uint8_t few[DGRAM_ELEMENT_MAX_BYTES];
    if (form->element->extent != form->element->bytes) {
        reduce_padded(form, operands, values);
    } else if (form->bytes <= sizeof few && is_aligned(form, values)) {
        dgram_copy(few, operands, form->bytes);
        call_reduce(form, few, values, form->count);
    } else {
        reduce_in_chunks(form, operands, values);
    }
}

static inline __attribute__((always_inline)) void
act_on_packed(const form_t *form, const uint8_t *operands, uint8_t *values, uint8_t *fetched)
{
    if (form->fetched_bytes > 0) {
        dgram_copy(fetched, values, form->bytes);
    }
    if (form->action >= DGRAM_ACTION_REDUCE) {
        reduce(form, operands, values);
    } else if (form->action == DGRAM_ACTION_REPLACE ||
               (form->action == DGRAM_ACTION_COMPARE_SWAP &&
                memcmp(values, operands + form->bytes, form->bytes) == 0)) {
        dgram_copy(values, operands, form->bytes);
    }
}

static void act_around_gap(const form_t *form, const uint8_t *operands, uint8_t *memory,
                           uint8_t *fetched)
{
    uint8_t packed[DGRAM_ELEMENT_MAX_BYTES];
    pack(form->element, packed, memory);
    act_on_packed(form, operands, packed, fetched);
    if (form->action != DGRAM_ACTION_NONE) {
        unpack(form->element, memory, packed);
    }
}

static bool read_form(uint64_t code, form_t *form)
{
    const uint8_t action = (uint8_t)(code >> 24);
    form->action = action & (uint8_t)~DGRAM_ACTION_FETCH;
    form->element_number = (uint8_t)(code >> 16);
    form->count = (uint16_t)code;
    form->element = &form->arithmetic->elements[form->element_number];
    form->bytes = form->count * form->element->bytes;
    form->span = form->bytes + form->element->gap_bytes;
    form->operand_bytes = dgram_operands_of(form->action) * form->bytes;
    form->fetched_bytes = action & DGRAM_ACTION_FETCH ? form->bytes : 0;
    return form->action < DGRAM_ACTIONS && (form->element->actions >> form->action & 1) &&
           (form->element->gap_bytes == 0 || form->count == 1);
}

static dgram_word_action_t word_action_of(const form_t *form)
{
    dgram_entry_t entry = {0, (uint16_t)form->count, form->element_number, form->action};
    return form->fetched_bytes == 0 ? dgram_word_action_of(form->arithmetic, entry)
                                    : DGRAM_WORD_NONE;
}

/* Brings the form and the address up to date. Returns the end of the head, or NULL if it is bad. */
static const uint8_t *read_head(const uint8_t *head, size_t left, form_t *form, uint64_t *address)
{
    if (left < DGRAM_SHORT_HEAD_BYTES) {
        return NULL;
    }
    uint64_t code = dgram_number_at(head, 4);
    if (code & DGRAM_SHORT_HEAD) {
        *address = dgram_address_after(*address, code);
        return form->element != NULL ? head + DGRAM_SHORT_HEAD_BYTES : NULL;
    }
    if (left < DGRAM_ENTRY_HEAD_BYTES || !read_form(code, form)) {
        return NULL;
    }
    *address = dgram_number_at(head + 4, 8);
    return head + DGRAM_ENTRY_HEAD_BYTES;
}

dgram_applied_t dgram_apply(const dgram_region_t *region, const uint8_t *entries, size_t bytes,
                            uint8_t *fetched)
{
    if (bytes == 0) {
        return (dgram_applied_t){DGRAM_APPLIED, .entries = 0};
    }
    if (region == NULL || region->arithmetic == NULL) {
        uint64_t address = bytes >= DGRAM_ENTRY_HEAD_BYTES ? dgram_number_at(entries + 4, 8) : 0;
        return (dgram_applied_t){DGRAM_APPLY_REFUSED, .refusal.address = address};
    }
    form_t form = {.arithmetic = region->arithmetic};
    dgram_position_t at = {.next = entries, .end = entries + bytes};
    size_t fetched_bytes = 0;
    while (at.next < at.end) {
        const uint8_t *operands =
            read_head(at.next, (size_t)(at.end - at.next), &form, &at.address);
        if (operands == NULL || form.operand_bytes > (size_t)(at.end - operands) ||
            fetched_bytes + form.fetched_bytes > DGRAM_BATCH_BYTES) {
            return (dgram_applied_t){DGRAM_APPLY_MALFORMED, .entries = at.entries};
        }
        uint8_t *memory = dgram_region_at(region, at.address, form.span);
        if (memory == NULL) {
            return (dgram_applied_t){DGRAM_APPLY_REFUSED, at.entries, 0, {at.address, form.span}};
        }
        if (form.span == form.bytes) {
            act_on_packed(&form, operands, memory, fetched + fetched_bytes);
        } else {
            act_around_gap(&form, operands, memory, fetched + fetched_bytes);
        }
        fetched_bytes += form.fetched_bytes;
        bool repeated = operands == at.next + DGRAM_SHORT_HEAD_BYTES;
        at.next = operands + form.operand_bytes;
        at.entries++;
        if (repeated && word_action_of(&form) != DGRAM_WORD_NONE) {
            at = dgram_words_apply(word_action_of(&form), region, at);
        }
    }
    return (dgram_applied_t){DGRAM_APPLIED, at.entries, .fetched_bytes = fetched_bytes};
}
