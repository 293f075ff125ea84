/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/wire.h"

#define OFFSET_BYTES 6
#define OFFSET_SPAN (UINT64_C(1) << (8 * OFFSET_BYTES))

uint64_t dgram_offset_expand(uint64_t from_wire, uint64_t near)
{
    uint64_t lowest = near - OFFSET_SPAN / 2;
    return lowest + (from_wire - lowest) % OFFSET_SPAN;
}

/* The header is handled as three words: it is written and read once per packet. */
uint8_t *dgram_header_write(uint8_t *out, const dgram_header_t *header)
{
    uint64_t lead = DGRAM_WIRE_VERSION << 8 | header->kind << 4 | header->rail;
    uint64_t sender = (uint64_t)header->flags << 24 | header->handle;
    out = dgram_write(out, lead << 48 | header->offset % OFFSET_SPAN, 8);
    out = dgram_write(out, header->key, 8);
    return dgram_write(out, sender << 32 | header->number, 8);
}

bool dgram_header_read(dgram_reader_t *reader, dgram_header_t *header)
{
    uint64_t first = dgram_read(reader, 8);
    header->key = dgram_read(reader, 8);
    uint64_t last = dgram_read(reader, 8);
    header->kind = (dgram_packet_kind_t)(first >> 52 & 0xf);
    header->rail = first >> 48 & 0xf;
    header->offset = first % OFFSET_SPAN;
    header->flags = (uint8_t)(last >> 56);
    header->handle = (uint32_t)(last >> 32) % DGRAM_HANDLES_MAX;
    header->number = (uint32_t)last;
    return !reader->failed && first >> 56 == DGRAM_WIRE_VERSION &&
           header->kind < DGRAM_PACKET_KINDS;
}

uint8_t *dgram_ack_write(uint8_t *out, const dgram_ack_t *ack)
{
    out = dgram_write(out, ack->delay_us, 2);
    out = dgram_write(out, ack->range_count, 1);
    out = dgram_write(out, ack->socket_bytes, 4);
    out = dgram_write(out, 2U * ack->burst_shares + ack->reads_steadily, 1);
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        out = dgram_write(out, ack->stream[stream].received, OFFSET_BYTES);
        out = dgram_write(out, ack->stream[stream].credit, 4);
    }
    for (unsigned i = 0; i < ack->range_count; i++) {
        out = dgram_write(out, ack->range[i].last, 4);
        out = dgram_write(out, ack->range[i].first, 4);
    }
    return out;
}

/* Ages are counted back from the newest packet, and must rise. */
static bool ranges_descend(const dgram_ack_t *ack)
{
    uint32_t least_age = 0;
    for (unsigned i = 0; i < ack->range_count; i++) {
        uint32_t last_age = ack->range[0].last - ack->range[i].last;
        uint32_t first_age = ack->range[0].last - ack->range[i].first;
        if (last_age < least_age || first_age < last_age || first_age > UINT32_MAX / 4) {
            return false;
        }
        least_age = first_age + 1;
    }
    return true;
}

bool dgram_ack_read(dgram_reader_t *reader, dgram_ack_t *ack)
{
    ack->delay_us = (uint16_t)dgram_read(reader, 2);
    ack->range_count = (uint8_t)dgram_read(reader, 1);
    ack->socket_bytes = (uint32_t)dgram_read(reader, 4);
    uint8_t terms = (uint8_t)dgram_read(reader, 1);
    ack->burst_shares = terms / 2;
    ack->reads_steadily = terms % 2;
    for (unsigned stream = 0; stream < DGRAM_STREAMS; stream++) {
        ack->stream[stream].received = dgram_read(reader, OFFSET_BYTES);
        ack->stream[stream].credit = (uint32_t)dgram_read(reader, 4);
    }
    if (ack->range_count > DGRAM_ACK_RANGES_MAX) {
        return false;
    }
    for (unsigned i = 0; i < ack->range_count; i++) {
        ack->range[i].last = (uint32_t)dgram_read(reader, 4);
        ack->range[i].first = (uint32_t)dgram_read(reader, 4);
    }
    return !reader->failed && ranges_descend(ack);
}

uint8_t *dgram_address_write(uint8_t *out, const dgram_address_t *address)
{
    out = dgram_write(out, address->length, 1);
    return dgram_write_bytes(out, address->bytes, address->length);
}

bool dgram_address_read(dgram_reader_t *reader, dgram_address_t *address)
{
    *address = (dgram_address_t){.length = (uint8_t)dgram_read(reader, 1)};
    if (address->length > sizeof address->bytes) {
        return false;
    }
    dgram_read_bytes(reader, address->bytes, address->length);
    return !reader->failed;
}

uint8_t *dgram_probe_write(uint8_t *out, const dgram_probe_t *probe)
{
    out = dgram_write(out, probe->key, 8);
    out = dgram_write(out, probe->name, 8);
    out = dgram_write(out, probe->handle, 3);
    out = dgram_write(out, probe->packet_bytes, 2);
    out = dgram_write(out, probe->echoed_bytes, 2);
    out = dgram_write(out, probe->card, 1);
    return dgram_address_write(out, &probe->address);
}

bool dgram_probe_read(dgram_reader_t *reader, dgram_probe_t *probe)
{
    probe->key = dgram_read(reader, 8);
    probe->name = dgram_read(reader, 8);
    probe->handle = (uint32_t)dgram_read(reader, 3);
    probe->packet_bytes = (uint16_t)dgram_read(reader, 2);
    probe->echoed_bytes = (uint16_t)dgram_read(reader, 2);
    probe->card = (uint8_t)dgram_read(reader, 1);
    return dgram_address_read(reader, &probe->address);
}
