/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/rma/target.h"

#include "opal/dgram/rma/apply.h"

/* Our own requests and our replies, each up to the limit and a little beyond. */
#define UNSENT_BYTES_MAX (3 * DGRAM_REQUEST_BYTES_MAX)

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
    request->address = message->tag != DGRAM_TAG_BATCH ? dgram_read(&reader, 8) : 0;
    if (message->tag == DGRAM_TAG_PUT || message->tag == DGRAM_TAG_BATCH) {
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
 * deadlock. Instead the origin must wait for answers, which keeps the queue short.
 */
static bool waits_for_answers(const dgram_partner_t *partner)
{
    const dgram_outbound_t *outbound = &partner->peer->one_sided->outbound;
    return outbound->end - outbound->sent <= UNSENT_BYTES_MAX;
}

static void send_number(dgram_partner_t *partner, dgram_rma_tag_t tag, uint64_t value, size_t width)
{
    uint8_t head[sizeof value];
    dgram_write(head, value, width);
    dgram_outgoing_t message = {.tag = (uint8_t)tag, .head = head, .head_bytes = width};
    (void)dgram_partner_send(partner, &message, NULL);
}

void dgram_target_answer_stores(dgram_partner_t *partner)
{
    if (partner->stores_unanswered > 0) {
        send_number(partner, DGRAM_TAG_STORED, partner->stores_unanswered, 4);
        partner->stores_unanswered = 0;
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

static void refuse(dgram_partner_t *partner, dgram_refusal_t refusal)
{
    uint8_t head[16];
    dgram_write(dgram_write(head, refusal.address, 8), refusal.bytes, 8);
    dgram_outgoing_t reply = {.tag = DGRAM_TAG_REFUSED, .head = head, .head_bytes = sizeof head};
    dgram_target_answer_stores(partner);
    (void)dgram_partner_send(partner, &reply, NULL);
}

/* Without `terms`, the data is copied. */
static void send_data(dgram_partner_t *partner, dgram_memory_t data, const dgram_loan_t *terms)
{
    dgram_outgoing_t reply = {.tag = DGRAM_TAG_DATA, .body = data.base, .body_bytes = data.bytes};
    dgram_target_answer_stores(partner);
    (void)dgram_partner_send(partner, &reply, terms);
}

static void serve_single(dgram_partner_t *partner, const request_t *request, dgram_region_t *region)
{
    dgram_memory_t memory = {dgram_region_at(region, request->address, request->bytes),
                             request->bytes};
    if (memory.base == NULL) {
        refuse(partner, (dgram_refusal_t){request->address, request->bytes});
        return;
    }
    partner->rma->node->counters.one_sided_served++;
    if (request->tag == DGRAM_TAG_PUT) {
        memcpy(memory.base, request->data, memory.bytes);
        partner->stores_unanswered++;
    } else if (request->tag == DGRAM_TAG_GET) {
        send_data(partner, memory, &(dgram_loan_t){.region = region, .lent.range = memory});
    } else {
        dgram_target_answer_stores(partner);
        send_number(partner, DGRAM_TAG_VALUE,
                    dgram_atomic_apply(&request->atomic, memory.base, memory.bytes), 8);
    }
}

static bool serve_batch(dgram_partner_t *partner, const request_t *request,
                        const dgram_region_t *region)
{
    dgram_rma_t *rma = partner->rma;
    dgram_applied_t applied = dgram_apply(region, request->data, request->bytes, rma->fetched);
    if (applied.verdict == DGRAM_APPLY_MALFORMED) {
        return false;
    }
    rma->node->counters.one_sided_served += applied.entries;
    if (applied.verdict == DGRAM_APPLY_REFUSED) {
        refuse(partner, applied.refusal);
    } else if (applied.fetched_bytes > 0) {
        send_data(partner, (dgram_memory_t){rma->fetched, applied.fetched_bytes}, NULL);
    } else {
        partner->stores_unanswered++;
    }
    return true;
}

bool dgram_target_take_request(dgram_partner_t *partner, const dgram_message_t *message)
{
    request_t request = {0};
    if (!read_request(message, &request) || !waits_for_answers(partner)) {
        return false;
    }
    dgram_region_t *region = dgram_regions_find(&partner->rma->regions, request.key);
    if (region != NULL) {
        note_visit(partner, region);
    }
    if (request.tag == DGRAM_TAG_BATCH) {
        return serve_batch(partner, &request, region);
    }
    serve_single(partner, &request, region);
    return true;
}
