/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/origin.h"

static dgram_operation_t *operation_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_operation_t, link);
}

/* What a request and its reply move between them. */
static size_t piece_bytes(const dgram_operation_t *operation, size_t piece)
{
    if (operation->tag == DGRAM_TAG_BATCH) {
        return operation->batch->entries.bytes + operation->batch->fetched_bytes;
    }
    return dgram_min(operation->bytes - piece * DGRAM_PIECE_BYTES, DGRAM_PIECE_BYTES);
}

static bool fetches_nothing(const dgram_operation_t *operation)
{
    return operation->tag == DGRAM_TAG_PUT ||
           (operation->tag == DGRAM_TAG_BATCH && operation->batch->fetched_bytes == 0);
}

static void request_piece(dgram_partner_t *partner, dgram_operation_t *operation)
{
    size_t offset = operation->requested * DGRAM_PIECE_BYTES;
    size_t bytes = piece_bytes(operation, operation->requested++);
    uint8_t head[DGRAM_REQUEST_HEAD_MAX_BYTES];
    uint8_t *end = dgram_write(head, operation->key, 8);
    dgram_outgoing_t message = {.tag = (uint8_t)operation->tag, .head = head};
    if (operation->tag == DGRAM_TAG_BATCH) {
        message.body = operation->batch->entries.start;
        message.body_bytes = operation->batch->entries.bytes;
    } else {
        end = dgram_write(end, operation->address + offset, 8);
    }
    if (operation->tag == DGRAM_TAG_PUT) {
        message.body = operation->local + offset;
        message.body_bytes = bytes;
    } else if (operation->tag == DGRAM_TAG_GET) {
        end = dgram_write(end, bytes, 4);
    } else if (operation->tag == DGRAM_TAG_ATOMIC) {
        end = dgram_write(end, bytes, 1);
        end = dgram_write(end, operation->atomic.kind, 1);
        end = dgram_write(end, operation->atomic.operand, 8);
        end = dgram_write(end, operation->atomic.compare, 8);
    }
    message.head_bytes = (size_t)(end - head);
    partner->requests++;
    partner->request_bytes += bytes;
    operation->loans +=
        dgram_partner_send(partner, &message, &(dgram_loan_t){.operation = operation});
}

static void request_more(dgram_partner_t *partner)
{
    while (partner->next_to_send != &partner->operations &&
           partner->requests < DGRAM_REQUESTS_MAX &&
           partner->request_bytes < DGRAM_REQUEST_BYTES_MAX) {
        dgram_operation_t *operation = operation_of(partner->next_to_send);
        request_piece(partner, operation);
        if (operation->requested == operation->pieces) {
            partner->next_to_send = operation->link.next;
        }
    }
}

void dgram_origin_start(dgram_partner_t *partner, dgram_operation_t *operation)
{
    operation->pieces = operation->tag == DGRAM_TAG_BATCH
                            ? 1
                            : dgram_excess(operation->bytes, 1) / DGRAM_PIECE_BYTES + 1;
    operation->requested = 0;
    operation->answered = 0;
    operation->loans = 0;
    operation->refused = false;
    dgram_list_append(&partner->operations, &operation->link);
    if (partner->next_to_send == &partner->operations) {
        partner->next_to_send = &operation->link;
    }
    dgram_partner_watch(partner);
    request_more(partner);
}

static void complete_if_over(dgram_rma_t *rma, dgram_operation_t *operation)
{
    if (operation->answered == operation->pieces && operation->loans == 0) {
        dgram_list_append(&rma->completed, &operation->link);
    }
}

void dgram_origin_end_loan(dgram_rma_t *rma, dgram_operation_t *operation)
{
    operation->loans--;
    complete_if_over(rma, operation);
}

static void mark_answered(dgram_partner_t *partner, dgram_operation_t *operation)
{
    partner->requests--;
    partner->request_bytes -= piece_bytes(operation, operation->answered++);
    if (operation->answered == operation->pieces) {
        dgram_list_remove(&operation->link);
        complete_if_over(partner->rma, operation);
    }
}

/* The operation that the next reply answers, or NULL if none is due. */
static dgram_operation_t *oldest(dgram_partner_t *partner)
{
    return partner->requests > 0 ? operation_of(partner->operations.next) : NULL;
}

static bool take_stored(dgram_partner_t *partner, dgram_reader_t *reader)
{
    for (uint64_t count = dgram_read(reader, 4); count > 0; count--) {
        dgram_operation_t *operation = oldest(partner);
        if (operation == NULL || !fetches_nothing(operation)) {
            return false;
        }
        mark_answered(partner, operation);
    }
    return true;
}

static bool take_answer(dgram_partner_t *partner, uint8_t tag, dgram_reader_t *reader)
{
    dgram_operation_t *operation = oldest(partner);
    if (operation == NULL) {
        return false;
    }
    if (tag == DGRAM_TAG_DATA && operation->tag == DGRAM_TAG_GET &&
        reader->left == piece_bytes(operation, operation->answered)) {
        dgram_read_bytes(reader, operation->local + operation->answered * DGRAM_PIECE_BYTES,
                         reader->left);
    } else if (tag == DGRAM_TAG_DATA && operation->tag == DGRAM_TAG_BATCH &&
               reader->left == operation->batch->fetched_bytes) {
        dgram_batch_deliver(operation->batch, reader->next);
        reader->left = 0;
    } else if (tag == DGRAM_TAG_VALUE && operation->tag == DGRAM_TAG_ATOMIC && reader->left == 8) {
        uint64_t before = dgram_read(reader, 8);
        if (operation->local != NULL) {
            dgram_integer_store(operation->local, operation->bytes, before);
        }
    } else if (tag == DGRAM_TAG_REFUSED && reader->left == 16) {
        operation->refused = true;
        operation->refusal.address = dgram_read(reader, 8);
        operation->refusal.bytes = dgram_read(reader, 8);
    } else {
        return false;
    }
    mark_answered(partner, operation);
    return true;
}

bool dgram_origin_take_reply(dgram_partner_t *partner, const dgram_message_t *message)
{
    dgram_reader_t reader = {.next = message->bytes, .left = message->length};
    bool expected = true;
    if (message->tag == DGRAM_TAG_BOND) {
        partner->bonded = dgram_read(&reader, 1) != 0;
        dgram_partner_watch(partner);
    } else if (message->tag == DGRAM_TAG_STORED) {
        expected = take_stored(partner, &reader);
    } else {
        expected = take_answer(partner, message->tag, &reader);
    }
    request_more(partner);
    return expected && !reader.failed && reader.left == 0;
}
