/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/contact.h"

static size_t ip_bytes(dgram_family_t family)
{
    return family == DGRAM_FAMILY_IPV6 ? 16 : 4;
}

/* Every peer's contact is kept, and most of an IPv4 address is padding, so that is left out. */
static uint8_t *write_address(uint8_t *out, const dgram_address_t *address)
{
    dgram_address_t trimmed = *address;
    while (trimmed.length > 0 && trimmed.bytes[trimmed.length - 1] == 0) {
        trimmed.length--;
    }
    return dgram_write(dgram_address_write(out, &trimmed), address->length - trimmed.length, 1);
}

static bool read_address(dgram_reader_t *reader, dgram_address_t *address)
{
    bool valid = dgram_address_read(reader, address);
    uint64_t length = address->length + dgram_read(reader, 1);
    address->length = (uint8_t)length;
    return valid && length <= sizeof address->bytes;
}

static uint8_t *write_rail(uint8_t *out, const dgram_contact_rail_t *rail)
{
    const dgram_rail_traits_t *traits = &rail->traits;
    out = dgram_write(out, traits->family, 1);
    out = dgram_write_bytes(out, traits->ip, ip_bytes(traits->family));
    out = dgram_write(out, traits->prefix_bits, 1);
    out = dgram_write(out, traits->card, 1);
    out = dgram_write(out, traits->loopback, 1);
    out = dgram_write(out, traits->megabits, 4);
    out = dgram_write(out, rail->packet_bytes, 2);
    out = write_address(out, &rail->address[DGRAM_DATA_CHANNEL]);
    return write_address(out, &rail->address[DGRAM_PRIORITY_CHANNEL]);
}

static bool read_rail(dgram_reader_t *reader, dgram_contact_rail_t *rail)
{
    dgram_rail_traits_t *traits = &rail->traits;
    *traits = (dgram_rail_traits_t){.family = (dgram_family_t)dgram_read(reader, 1)};
    dgram_read_bytes(reader, traits->ip, ip_bytes(traits->family));
    traits->prefix_bits = (uint8_t)dgram_read(reader, 1);
    traits->card = (uint8_t)dgram_read(reader, 1);
    traits->loopback = dgram_read(reader, 1) != 0;
    traits->megabits = (uint32_t)dgram_read(reader, 4);
    rail->packet_bytes = (uint16_t)dgram_read(reader, 2);
    return traits->family <= DGRAM_FAMILY_IPV6 && traits->card < DGRAM_RAILS_MAX &&
           traits->prefix_bits <= 8 * ip_bytes(traits->family) &&
           read_address(reader, &rail->address[DGRAM_DATA_CHANNEL]) &&
           read_address(reader, &rail->address[DGRAM_PRIORITY_CHANNEL]);
}

size_t dgram_contact_write(uint8_t *out, const dgram_contact_t *contact)
{
    uint8_t *end = dgram_write(out, DGRAM_WIRE_VERSION, 1);
    end = dgram_write(end, contact->key, 8);
    end = dgram_write(end, contact->rail_count, 1);
    for (unsigned i = 0; i < contact->rail_count; i++) {
        end = write_rail(end, &contact->rail[i]);
    }
    return (size_t)(end - out);
}

bool dgram_contact_read(const uint8_t *bytes, size_t length, dgram_contact_t *contact)
{
    dgram_reader_t reader = {.next = bytes, .left = length};
    bool valid = dgram_read(&reader, 1) == DGRAM_WIRE_VERSION;
    contact->key = dgram_read(&reader, 8);
    contact->rail_count = (uint8_t)dgram_read(&reader, 1);
    valid = valid && contact->rail_count <= DGRAM_RAILS_MAX;
    for (unsigned i = 0; valid && i < contact->rail_count; i++) {
        valid = read_rail(&reader, &contact->rail[i]);
    }
    return valid && !reader.failed;
}
