/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/outbound.h"

#include <assert.h>

#define PAGE_MIN_BYTES (4 * DGRAM_KIB)

/* A stretch of the stream: either a page of our own, or the caller's memory. */
typedef struct dgram_span {
    dgram_list_t link;
    uint64_t offset;
    const uint8_t *bytes;
    size_t length;
    size_t capacity; /* of `page`; 0 if borrowed */
    uint8_t page[];
} span_t;

static span_t *span_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, span_t, link);
}

static dgram_send_t *send_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_send_t, link);
}

void dgram_outbound_init(dgram_outbound_t *outbound)
{
    *outbound = (dgram_outbound_t){.acked = DGRAM_FIRST_OFFSET,
                                   .sent = DGRAM_FIRST_OFFSET,
                                   .end = DGRAM_FIRST_OFFSET,
                                   .limit = DGRAM_FIRST_OFFSET + DGRAM_INITIAL_CREDIT_BYTES};
    dgram_list_init(&outbound->spans);
    dgram_list_init(&outbound->copied);
    dgram_list_init(&outbound->borrowed);
}

static span_t *add_span(dgram_outbound_t *outbound, dgram_pool_t *pool, size_t capacity)
{
    span_t *span = dgram_pool_get(pool, sizeof *span + capacity);
    if (span != NULL) {
        *span = (span_t){.offset = outbound->end, .bytes = span->page, .capacity = capacity};
        dgram_list_append(&outbound->spans, &span->link);
    }
    return span;
}

static span_t *page_with_room(dgram_outbound_t *outbound, dgram_pool_t *pool, size_t wanted)
{
    if (!dgram_list_empty(&outbound->spans)) {
        span_t *last = span_of(outbound->spans.prev);
        if (last->length < last->capacity) {
            return last;
        }
    }
    size_t block = dgram_pool_block_bytes(dgram_max(sizeof(span_t) + wanted, PAGE_MIN_BYTES));
    return add_span(outbound, pool, block - sizeof(span_t));
}

static bool append_copy(dgram_outbound_t *outbound, dgram_pool_t *pool, const uint8_t *bytes,
                        size_t length)
{
    while (length > 0) {
        span_t *span = page_with_room(outbound, pool, length);
        if (span == NULL) {
            return false;
        }
        size_t part = dgram_min(length, span->capacity - span->length);
        memcpy(span->page + span->length, bytes, part);
        span->length += part;
        outbound->end += part;
        bytes += part;
        length -= part;
    }
    return true;
}

static bool append_borrowed(dgram_outbound_t *outbound, dgram_pool_t *pool, const uint8_t *bytes,
                            size_t length)
{
    span_t *span = add_span(outbound, pool, 0);
    if (span == NULL) {
        return false;
    }
    span->bytes = bytes;
    span->length = length;
    outbound->end += length;
    return true;
}

bool dgram_outbound_append(dgram_outbound_t *outbound, dgram_pool_t *pool,
                           const dgram_outgoing_t *message, bool copy, dgram_send_t *send)
{
    size_t length = message->head_bytes + message->body_bytes;
    assert(length <= DGRAM_MESSAGE_MAX_BYTES && (copy || send != NULL));
    uint8_t frame[DGRAM_FRAME_HEADER_BYTES];
    dgram_write(frame, (uint64_t)message->tag << 24 | length, sizeof frame);
    if (send != NULL) {
        *send = (dgram_send_t){.end = outbound->end + sizeof frame + length};
        dgram_list_append(copy ? &outbound->copied : &outbound->borrowed, &send->link);
    }
    /* Nothing more can join the page in front of a borrowed body, so it is made to measure. */
    if (!copy && add_span(outbound, pool, sizeof frame + message->head_bytes) == NULL) {
        return false;
    }
    return append_copy(outbound, pool, frame, sizeof frame) &&
           append_copy(outbound, pool, message->head, message->head_bytes) &&
           (copy ? append_copy(outbound, pool, message->body, message->body_bytes)
                 : append_borrowed(outbound, pool, message->body, message->body_bytes));
}

void dgram_outbound_read(dgram_outbound_t *outbound, uint64_t offset, uint8_t *out, size_t length)
{
    assert(offset >= outbound->acked && offset + length <= outbound->end);
    span_t *span = outbound->last_read;
    if (span == NULL || span->offset > offset) {
        span = span_of(outbound->spans.next);
    }
    while (length > 0) {
        while (offset >= span->offset + span->length) {
            span = span_of(span->link.next);
        }
        size_t part = dgram_min(length, span->offset + span->length - offset);
        out = dgram_write_bytes(out, span->bytes + (offset - span->offset), part);
        offset += part;
        length -= part;
    }
    outbound->last_read = span;
}

static void finish_sends(dgram_list_t *sends, uint64_t offset, bool dropped, dgram_list_t *finished)
{
    DGRAM_LIST_FOREACH (link, sends) {
        if (send_of(link)->end > offset) {
            break;
        }
        send_of(link)->dropped = dropped;
        dgram_list_remove(link);
        dgram_list_append(finished, link);
    }
}

static void free_spans(dgram_outbound_t *outbound, dgram_pool_t *pool)
{
    DGRAM_LIST_FOREACH (link, &outbound->spans) {
        span_t *span = span_of(link);
        if (span->offset + span->length > outbound->acked) {
            break;
        }
        if (span == outbound->last_read) {
            outbound->last_read = NULL;
        }
        dgram_list_remove(link);
        dgram_pool_put(pool, span, sizeof *span + span->capacity);
    }
}

void dgram_outbound_mark_sent(dgram_outbound_t *outbound, uint64_t offset, dgram_list_t *finished)
{
    assert(offset >= outbound->sent && offset <= outbound->end && offset <= outbound->limit);
    outbound->sent = offset;
    finish_sends(&outbound->copied, offset, false, finished);
}

void dgram_outbound_mark_acked(dgram_outbound_t *outbound, dgram_pool_t *pool, uint64_t offset,
                               dgram_list_t *finished)
{
    assert(offset >= outbound->acked && offset <= outbound->sent);
    outbound->acked = offset;
    free_spans(outbound, pool);
    finish_sends(&outbound->borrowed, offset, false, finished);
}

static bool replace_with_copy(span_t *borrowed, dgram_pool_t *pool)
{
    span_t *copy = dgram_pool_get(pool, sizeof *copy + borrowed->length);
    if (copy == NULL) {
        return false;
    }
    *copy = (span_t){.offset = borrowed->offset,
                     .bytes = copy->page,
                     .length = borrowed->length,
                     .capacity = borrowed->length};
    memcpy(copy->page, borrowed->bytes, borrowed->length);
    dgram_list_insert_after(&borrowed->link, &copy->link);
    dgram_list_remove(&borrowed->link);
    dgram_pool_put(pool, borrowed, sizeof *borrowed);
    return true;
}

bool dgram_outbound_copy_borrowed(dgram_outbound_t *outbound, dgram_pool_t *pool,
                                  dgram_list_t *finished)
{
    if (!dgram_outbound_has_borrowed(outbound)) {
        return true;
    }
    outbound->last_read = NULL;
    DGRAM_LIST_FOREACH (link, &outbound->spans) {
        if (span_of(link)->capacity == 0 && !replace_with_copy(span_of(link), pool)) {
            return false;
        }
    }
    finish_sends(&outbound->borrowed, UINT64_MAX, false, finished);
    return true;
}

void dgram_outbound_clear(dgram_outbound_t *outbound, dgram_pool_t *pool, bool dropped,
                          dgram_list_t *finished)
{
    outbound->acked = outbound->sent = outbound->limit = outbound->end;
    free_spans(outbound, pool);
    finish_sends(&outbound->copied, UINT64_MAX, dropped, finished);
    finish_sends(&outbound->borrowed, UINT64_MAX, dropped, finished);
}
