/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/inbound.h"

#include <assert.h>

/* Honest senders overlap a little, when they resend in another size. */
#define EARLY_BYTES_PER_CREDIT_BYTE 4

typedef struct early {
    dgram_list_t link;
    uint64_t offset;
    size_t length;
    uint8_t bytes[];
} early_t;

static early_t *early_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, early_t, link);
}

void dgram_inbound_init(dgram_inbound_t *inbound)
{
    *inbound = (dgram_inbound_t){.released = DGRAM_FIRST_OFFSET,
                                 .received = DGRAM_FIRST_OFFSET,
                                 .granted = DGRAM_FIRST_OFFSET + DGRAM_INITIAL_CREDIT_BYTES,
                                 .last_early = &inbound->early};
    dgram_list_init(&inbound->early);
}

static dgram_intake_t start_message(dgram_inbound_t *inbound,
                                    const dgram_inbound_context_t *context)
{
    dgram_reader_t reader = {.next = inbound->frame, .left = sizeof inbound->frame};
    uint8_t tag = (uint8_t)dgram_read(&reader, 1);
    uint32_t length = (uint32_t)dgram_read(&reader, 3);
    if (length > DGRAM_MESSAGE_MAX_BYTES) {
        return DGRAM_INTAKE_MALFORMED;
    }
    inbound->partial = dgram_pool_get(context->pool, sizeof(dgram_message_t) + length);
    if (inbound->partial == NULL) {
        return DGRAM_INTAKE_NO_MEMORY;
    }
    *inbound->partial = (dgram_message_t){
        .peer = context->peer, .length = length, .tag = tag, .stream = (uint8_t)context->stream};
    inbound->filled = 0;
    return DGRAM_INTAKE_NEW;
}

/* Copies from `source` until `out` holds `wanted` bytes, and says whether it does. */
static bool fill(dgram_inbound_t *inbound, dgram_reader_t *source, uint8_t *out, size_t wanted)
{
    size_t part = dgram_min(source->left, wanted - inbound->filled);
    dgram_read_bytes(source, out + inbound->filled, part);
    inbound->filled += (uint32_t)part;
    inbound->received += part;
    return inbound->filled == wanted;
}

/* Takes the new part of a payload that starts at or before `received`. */
static dgram_intake_t assemble(dgram_inbound_t *inbound, const dgram_inbound_context_t *context,
                               uint64_t offset, const uint8_t *bytes, size_t length)
{
    size_t known = dgram_min(inbound->received - offset, length);
    dgram_reader_t source = {.next = bytes + known, .left = length - known};
    while (source.left > 0) {
        if (inbound->partial == NULL) {
            if (!fill(inbound, &source, inbound->frame, sizeof inbound->frame)) {
                break;
            }
            dgram_intake_t intake = start_message(inbound, context);
            if (intake != DGRAM_INTAKE_NEW) {
                return intake;
            }
        }
        if (fill(inbound, &source, inbound->partial->bytes, inbound->partial->length)) {
            dgram_list_append(context->inbox, &inbound->partial->link);
            inbound->partial = NULL;
            inbound->filled = 0;
        }
    }
    return DGRAM_INTAKE_NEW;
}

static void free_early(dgram_inbound_t *inbound, dgram_pool_t *pool, early_t *early)
{
    if (inbound->last_early == &early->link) {
        inbound->last_early = &inbound->early;
    }
    inbound->early_bytes -= early->length;
    dgram_list_remove(&early->link);
    dgram_pool_put(pool, early, sizeof *early + early->length);
}

static dgram_intake_t assemble_early(dgram_inbound_t *inbound,
                                     const dgram_inbound_context_t *context)
{
    dgram_intake_t intake = DGRAM_INTAKE_NEW;
    DGRAM_LIST_FOREACH (link, &inbound->early) {
        early_t *early = early_of(link);
        if (early->offset > inbound->received || intake != DGRAM_INTAKE_NEW) {
            break;
        }
        intake = assemble(inbound, context, early->offset, early->bytes, early->length);
        free_early(inbound, context->pool, early);
    }
    return intake;
}

/* The last payload that starts at or before `offset`, or the list's head. Most follow the last. */
static dgram_list_t *place_for(dgram_inbound_t *inbound, uint64_t offset)
{
    dgram_list_t *head = &inbound->early;
    dgram_list_t *place = inbound->last_early;
    while (place != head && early_of(place)->offset > offset) {
        place = place->prev;
    }
    while (place->next != head && early_of(place->next)->offset <= offset) {
        place = place->next;
    }
    return place;
}

static dgram_intake_t hold_early(dgram_inbound_t *inbound, dgram_pool_t *pool, uint64_t offset,
                                 const uint8_t *bytes, size_t length)
{
    dgram_list_t *place = place_for(inbound, offset);
    if (place != &inbound->early &&
        early_of(place)->offset + early_of(place)->length >= offset + length) {
        return DGRAM_INTAKE_DUPLICATE;
    }
    if (inbound->early_bytes >
        EARLY_BYTES_PER_CREDIT_BYTE * (inbound->granted - inbound->received)) {
        return DGRAM_INTAKE_REFUSED;
    }
    early_t *early = dgram_pool_get(pool, sizeof *early + length);
    if (early == NULL) {
        return DGRAM_INTAKE_NO_MEMORY;
    }
    *early = (early_t){.offset = offset, .length = length};
    memcpy(early->bytes, bytes, length);
    dgram_list_insert_after(place, &early->link);
    inbound->last_early = &early->link;
    inbound->early_bytes += length;
    return DGRAM_INTAKE_NEW;
}

dgram_intake_t dgram_inbound_take(dgram_inbound_t *inbound, const dgram_inbound_context_t *context,
                                  uint64_t offset, const uint8_t *bytes, size_t length)
{
    if (offset + length > inbound->granted) {
        return DGRAM_INTAKE_REFUSED;
    }
    if (offset + length <= inbound->received) {
        return DGRAM_INTAKE_DUPLICATE;
    }
    if (offset > inbound->received) {
        return hold_early(inbound, context->pool, offset, bytes, length);
    }
    dgram_intake_t intake = assemble(inbound, context, offset, bytes, length);
    return intake == DGRAM_INTAKE_NEW ? assemble_early(inbound, context) : intake;
}

static void free_message(dgram_pool_t *pool, dgram_message_t *message)
{
    dgram_pool_put(pool, message, sizeof *message + message->length);
}

void dgram_inbound_release(dgram_inbound_t *inbound, dgram_pool_t *pool, dgram_message_t *message)
{
    inbound->released += DGRAM_FRAME_HEADER_BYTES + message->length;
    assert(inbound->released <= inbound->received);
    free_message(pool, message);
}

static uint64_t limit_for(const dgram_inbound_t *inbound, uint64_t share)
{
    uint64_t limit = inbound->released + share;
    bool assembling_oldest =
        inbound->partial != NULL &&
        inbound->released + DGRAM_FRAME_HEADER_BYTES + inbound->filled == inbound->received;
    if (assembling_oldest) {
        limit = dgram_max(limit, inbound->received + inbound->partial->length - inbound->filled);
    }
    return dgram_max(limit, inbound->received);
}

uint32_t dgram_inbound_grant(dgram_inbound_t *inbound, uint64_t share)
{
    uint64_t limit = limit_for(inbound, share);
    /* After a pause the sender may use what it was granted before, so that is never taken back. */
    inbound->granted = dgram_max(inbound->granted, limit);
    return (uint32_t)(limit - inbound->received);
}

bool dgram_inbound_owes_credit(const dgram_inbound_t *inbound, uint64_t share)
{
    assert(inbound->received <= inbound->granted);
    uint64_t left = inbound->granted - inbound->received;
    return inbound->received != DGRAM_FIRST_OFFSET &&
           limit_for(inbound, share) - inbound->received > 2 * left;
}

void dgram_inbound_clear(dgram_inbound_t *inbound, dgram_pool_t *pool)
{
    DGRAM_LIST_FOREACH (link, &inbound->early) {
        free_early(inbound, pool, early_of(link));
    }
    if (inbound->partial != NULL) {
        free_message(pool, inbound->partial);
        inbound->partial = NULL;
    }
}
