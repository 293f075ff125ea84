/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/unit/one_sided_rig.h"

#include <stdlib.h>

#define STREAM DGRAM_STREAM_ONE_SIDED
#define AMPLE_CREDIT (1024 * DGRAM_MIB)
#define ACTIONS (DGRAM_PLAIN_ACTIONS | 1U << RIG_ADD)

static void add(uint8_t action, uint8_t element, const uint8_t *operands, uint8_t *values,
                size_t count)
{
    const dgram_element_t *kind = &rig_arithmetic.elements[element];
    if (action != RIG_ADD || kind->actions != ACTIONS ||
        ((uintptr_t)operands | (uintptr_t)values) % kind->alignment != 0) {
        abort();
    }
    for (size_t i = 0; i < count * kind->extent; i++) {
        values[i] += operands[i];
    }
}

const dgram_arithmetic_t rig_arithmetic = {
    {[DGRAM_ELEMENT_BYTE] = DGRAM_BYTE,
     [RIG_WORD] = {ACTIONS, 4, 0, 0, 4, 4, DGRAM_WORD_ADD_32},
     [RIG_GAPPED] = {ACTIONS, 6, 2, 2, 8, 4, DGRAM_WORD_NONE},
     [RIG_PADDED] = {ACTIONS, 12, 0, 0, 16, 8, DGRAM_WORD_NONE}},
    add,
    RIG_ADD};

void open_end(end_t *end)
{
    dgram_node_init(&end->node, &(dgram_node_config_t){.peer_timeout = DGRAM_SECOND}, NULL);
    dgram_rma_init(&end->rma, &end->node);
    end->peer = dgram_peer_get(&end->node, 1, 1);
    (void)dgram_peer_open_stream(end->peer, STREAM);
    dgram_peer_stream(end->peer, STREAM)->outbound.limit += AMPLE_CREDIT;
    dgram_peer_stream(end->peer, STREAM)->inbound.granted += AMPLE_CREDIT;
}

void close_end(end_t *end)
{
    dgram_peers_destroy(&end->node);
    dgram_rma_destroy(&end->rma);
}

void carry(end_t *from, end_t *to)
{
    dgram_outbound_t *outbound = &dgram_peer_stream(from->peer, STREAM)->outbound;
    dgram_inbound_context_t context = {&to->node.receive_pool, &to->node.inbox[STREAM], to->peer,
                                       STREAM};
    size_t length = outbound->end - outbound->sent;
    uint8_t *bytes = malloc(length + 1);
    if (length > 0) {
        dgram_outbound_read(outbound, outbound->sent, bytes, length);
    }
    for (int copy = 0; copy < 2 && !dgram_peer_lost(to->peer); copy++) {
        dgram_inbound_take(&dgram_peer_stream(to->peer, STREAM)->inbound, &context, outbound->sent,
                           bytes, length);
    }
    free(bytes);
    dgram_outbound_mark_sent(outbound, outbound->end, &from->node.finished[STREAM]);
    dgram_rma_serve(&to->rma);
}

void acknowledge(end_t *end)
{
    dgram_outbound_t *outbound = &dgram_peer_stream(end->peer, STREAM)->outbound;
    dgram_outbound_mark_acked(outbound, &end->node.send_pool, outbound->sent,
                              &end->node.finished[STREAM]);
    dgram_rma_serve(&end->rma);
}

void forge(end_t *from, uint8_t tag, const uint8_t *bytes, size_t length)
{
    dgram_outgoing_t message = {.tag = tag, .head = bytes, .head_bytes = length};
    dgram_peer_send(from->peer, STREAM, &message, NULL);
}
