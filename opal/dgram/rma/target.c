/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/target.h"

typedef struct request {
    uint8_t tag;
    uint64_t key;
    uint64_t address;
    size_t bytes;
    const uint8_t *data;
    dgram_atomic_t atomic;
} request_t;

static bool read_request(const dgram_message_t *message, request_t *request)
{
    dgram_reader_t reader = {.next = message->bytes, .left = message->length};
    request->tag = message->tag;
    request->key = dgram_read(&reader, 8);
    request->address = dgram_read(&reader, 8);
    if (message->tag == DGRAM_TAG_PUT) {
        request->data = reader.next;
        request->bytes = reader.left;
        return !reader.failed;
    }
    if (message->tag == DGRAM_TAG_GET) {
        request->bytes = dgram_read(&reader, 4);
        return !reader.failed && reader.left == 0 && request->bytes <= DGRAM_PIECE_BYTES;
    }
    request->bytes = dgram_read(&reader, 1);
    uint64_t kind = dgram_read(&reader, 1);
    request->atomic.kind = (dgram_atomic_kind_t)kind;
    request->atomic.operand = dgram_read(&reader, 8);
    request->atomic.compare = dgram_read(&reader, 8);
    return !reader.failed && reader.left == 0 && kind < DGRAM_ATOMIC_KINDS &&
           (request->bytes == sizeof(uint32_t) || request->bytes == sizeof(uint64_t));
}

/*
 * Requests are always served at once: replies share their stream, so holding one back could
 * deadlock. Instead the origin must wait for answers. If it does, then by the time that it has
 * made DGRAM_REQUESTS_MAX more, all that was queued for it before has left.
 */
static bool within_window(dgram_partner_t *partner)
{
    const dgram_outbound_t *outbound = &partner->peer->outbound[DGRAM_STREAM_ONE_SIDED];
    if (partner->requests_served++ % DGRAM_REQUESTS_MAX != 0) {
        return true;
    }
    bool waited = outbound->sent >= partner->replies_due;
    partner->replies_due = outbound->end;
    return waited;
}

static void send_number(dgram_partner_t *partner, dgram_rma_tag_t tag, uint64_t value, size_t width)
{
    uint8_t head[sizeof value];
    dgram_write(head, value, width);
    dgram_outgoing_t message = {.tag = (uint8_t)tag, .head = head, .head_bytes = width};
    (void)dgram_partner_send(partner, &message, NULL);
}

void dgram_target_answer_puts(dgram_partner_t *partner)
{
    if (partner->puts_unanswered > 0) {
        send_number(partner, DGRAM_TAG_STORED, partner->puts_unanswered, 4);
        partner->puts_unanswered = 0;
    }
}

static void note_visit(dgram_partner_t *partner, dgram_region_t *region)
{
    if (dgram_region_has_visitor(region, partner->peer->handle)) {
        return;
    }
    if (!dgram_region_add_visitor(region, partner->peer->handle)) {
        dgram_partner_give_up(partner->peer, DGRAM_PEER_NO_MEMORY);
    } else if (partner->regions_visited++ == 0) {
        dgram_partner_watch(partner);
        send_number(partner, DGRAM_TAG_BOND, true, 1);
    }
}

void dgram_target_end_visit(dgram_partner_t *partner)
{
    if (--partner->regions_visited == 0) {
        send_number(partner, DGRAM_TAG_BOND, false, 1);
    }
}

static void apply(dgram_partner_t *partner, const request_t *request, dgram_region_t *region)
{
    uint8_t *memory = dgram_region_at(region, request->address);
    if (request->tag == DGRAM_TAG_PUT) {
        memcpy(memory, request->data, request->bytes);
        partner->puts_unanswered++;
        return;
    }
    dgram_target_answer_puts(partner);
    if (request->tag == DGRAM_TAG_GET) {
        dgram_outgoing_t reply = {
            .tag = DGRAM_TAG_DATA, .body = memory, .body_bytes = request->bytes};
        region->loans += dgram_partner_send(partner, &reply, &(dgram_loan_t){.region = region});
    } else {
        send_number(partner, DGRAM_TAG_VALUE,
                    dgram_atomic_apply(&request->atomic, memory, request->bytes), 8);
    }
}

bool dgram_target_take_request(dgram_partner_t *partner, const dgram_message_t *message)
{
    request_t request = {0};
    if (!read_request(message, &request) || !within_window(partner)) {
        return false;
    }
    dgram_region_t *region =
        dgram_regions_find(&partner->rma->regions, request.key, request.address, request.bytes);
    if (region == NULL) {
        dgram_target_answer_puts(partner);
        (void)dgram_partner_send(partner, &(dgram_outgoing_t){.tag = DGRAM_TAG_REFUSED}, NULL);
        return true;
    }
    partner->rma->node->counters.one_sided_served++;
    note_visit(partner, region);
    apply(partner, &request, region);
    return true;
}
