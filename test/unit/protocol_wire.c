/* SPDX-License-Identifier: BSD-3-Clause */

/* The bytes on the wire, as docs/protocol.md lays them out. */
#include "test/unit/protocol_test.h"

#define READER(text) (&(dgram_reader_t){.next = (const uint8_t *)(text), .left = sizeof(text) - 1})

static uint8_t out[DGRAM_CONTACT_MAX_BYTES];

#define assert_wrote(end, text)                           \
    do {                                                  \
        assert_int_equal((end)-out, sizeof(text) - 1);    \
        assert_memory_equal(out, text, sizeof(text) - 1); \
    } while (0)

/* Each layout is written from values, then read and written again. */
CASE(a_header_has_its_documented_layout)
{
    static const char bytes[] = "\x03\x3a"
                                "OFFSET"
                                "KEY4KEY8"
                                "\x12"
                                "HDL"
                                "NUMB";
    dgram_header_t header = {.kind = DGRAM_PACKET_PROBE_REPLY,
                             .rail = 10,
                             .flags = DGRAM_FLAG_FILLER | DGRAM_FLAG_HAS_ACK,
                             .handle = 0x48444c,
                             .number = 0x4e554d42,
                             .key = 0x4b4559344b455938,
                             .offset = 0xffff4f4646534554};
    assert_wrote(dgram_header_write(out, &header), bytes);
    header = (dgram_header_t){0};
    assert_true(dgram_header_read(READER(bytes), &header));
    assert_wrote(dgram_header_write(out, &header), bytes);
}

CASE(an_ack_has_its_documented_layout)
{
    static const char bytes[] = "DE\x02SOCK\x0b"
                                "FIRST.CRE1"
                                "SECONDCRE2"
                                "\0\0\0\x05\xff\xff\xff\xfe"
                                "\xff\xff\xff\xf0\xff\xff\xff\xe0";
    dgram_ack_t ack = {.delay_us = 0x4445,
                       .range_count = 2,
                       .socket_bytes = 0x534f434b,
                       .burst_shares = 5,
                       .reads_steadily = true,
                       .stream = {{0x146495253542e, 0x43524531}, {0x5345434f4e44, 0x43524532}},
                       .range = {{0xfffffffe, 5}, {0xffffffe0, 0xfffffff0}}};
    assert_wrote(dgram_ack_write(out, &ack), bytes);
    ack = (dgram_ack_t){0};
    assert_true(dgram_ack_read(READER(bytes), &ack));
    assert_wrote(dgram_ack_write(out, &ack), bytes);
}

CASE(a_probe_has_its_documented_layout)
{
    static const char bytes[] = "KEY4KEY8NAMENAMEHDLPBEB\x03\x02xy";
    dgram_probe_t probe = {.key = 0x4b4559344b455938,
                           .name = 0x4e414d454e414d45,
                           .handle = 0x48444c,
                           .packet_bytes = 0x5042,
                           .echoed_bytes = 0x4542,
                           .card = 3,
                           .address = {2, "xy"}};
    assert_wrote(dgram_probe_write(out, &probe), bytes);
    probe = (dgram_probe_t){0};
    assert_true(dgram_probe_read(READER(bytes), &probe));
    assert_wrote(dgram_probe_write(out, &probe), bytes);
}

static bool ack_is_read(const dgram_ack_t *ack, uint8_t range_count)
{
    dgram_ack_t read;
    dgram_ack_write(out, ack);
    out[2] = range_count;
    return dgram_ack_read(&(dgram_reader_t){.next = out, .left = sizeof out}, &read);
}

CASE(ranges_must_descend_and_be_few)
{
    const dgram_range_t wrong[][2] = {
        {{5, 9}, {1, 5}}, {{5, 9}, {11, 12}}, {{9, 5}, {1, 2}}, {{5, 9}, {1U << 31, 2}}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        assert_false(
            ack_is_read(&(dgram_ack_t){.range_count = 2, .range = {wrong[i][0], wrong[i][1]}}, 2));
    }
    dgram_ack_t full = {.range_count = DGRAM_ACK_RANGES_MAX};
    for (uint32_t i = 0; i < DGRAM_ACK_RANGES_MAX; i++) {
        full.range[i] = (dgram_range_t){10 - 2 * i, 10 - 2 * i};
    }
    assert_true(dgram_ack_write(out, &full) - out <= DGRAM_ACK_MAX_BYTES);
    assert_true(ack_is_read(&full, DGRAM_ACK_RANGES_MAX));
    assert_false(ack_is_read(&full, UINT8_MAX));
}

CASE(offsets_and_numbers_compare_across_their_wrap)
{
    const uint64_t wrap = UINT64_C(1) << 48;
    assert_int_equal(dgram_offset_expand(5, wrap - 5), wrap + 5);
    assert_int_equal(dgram_offset_expand(wrap - 5, 3 * wrap + 5), 3 * wrap - 5);
    assert_true(dgram_number_before(UINT32_MAX, 0));
    assert_false(dgram_number_before(0, UINT32_MAX));
    assert_false(dgram_number_before(7, 7));
}

static const char contact_bytes[] = "\x03KEY4KEY8\x01"
                                    "\x01IPV4\x18\x02\x00MBITPB"
                                    "\x03x\0y\x02"
                                    "\x01z\x00";

CASE(a_contact_has_its_documented_layout)
{
    dgram_contact_t contact = {.key = 0x4b4559344b455938, .rail_count = 1};
    contact.rail[0] = (dgram_contact_rail_t){.traits = {.family = DGRAM_FAMILY_IPV4,
                                                        .ip = "IPV4",
                                                        .prefix_bits = 24,
                                                        .card = 2,
                                                        .megabits = 0x4d424954},
                                             .packet_bytes = 0x5042,
                                             .address = {{5, "x\0y"}, {1, "z"}}};
    assert_wrote(out + dgram_contact_write(out, &contact), contact_bytes);
    memset(&contact, 1, sizeof contact);
    assert_true(dgram_contact_read(out, sizeof contact_bytes - 1, &contact));
    assert_wrote(out + dgram_contact_write(out, &contact), contact_bytes);
}

CASE(the_largest_contact_fits)
{
    dgram_contact_t contact = {.rail_count = DGRAM_RAILS_MAX};
    dgram_address_t address = {.length = DGRAM_ADDRESS_MAX_BYTES};
    memset(address.bytes, 1, sizeof address.bytes);
    for (unsigned i = 0; i < DGRAM_RAILS_MAX; i++) {
        contact.rail[i] = (dgram_contact_rail_t){.traits.family = DGRAM_FAMILY_IPV6,
                                                 .address = {address, address}};
    }
    size_t length = dgram_contact_write(out, &contact);
    assert_true(length <= sizeof out);
    assert_true(dgram_contact_read(out, length, &contact));
}

static bool contact_is_read_with(size_t at, uint8_t value)
{
    dgram_contact_t contact;
    memset(out, 0, sizeof out);
    memcpy(out, contact_bytes, sizeof contact_bytes);
    out[at] = value;
    return dgram_contact_read(out, sizeof out, &contact);
}

CASE(a_contact_of_another_wire_version_is_refused)
{
    assert_true(contact_is_read_with(0, DGRAM_WIRE_VERSION));
    assert_false(contact_is_read_with(0, DGRAM_WIRE_VERSION + 1));
}

CASE(a_malformed_contact_is_refused)
{
    enum {
        RAIL_COUNT = 9,
        FAMILY = 10,
        PREFIX = 15,
        CARD = 16,
        ADDRESS = 24,
        PADDING = 28
    };
    const uint8_t largest[][2] = {{RAIL_COUNT, DGRAM_RAILS_MAX},
                                  {PREFIX, 32},
                                  {CARD, DGRAM_RAILS_MAX - 1},
                                  {ADDRESS, DGRAM_ADDRESS_MAX_BYTES},
                                  {PADDING, DGRAM_ADDRESS_MAX_BYTES - 3}};
    for (size_t i = 0; i < sizeof largest / sizeof *largest; i++) {
        assert_true(contact_is_read_with(largest[i][0], largest[i][1]));
        assert_false(contact_is_read_with(largest[i][0], (uint8_t)(largest[i][1] + 1)));
    }
    assert_false(contact_is_read_with(FAMILY, DGRAM_FAMILY_IPV6 + 1));
    dgram_contact_t contact;
    for (size_t length = 0; length < sizeof contact_bytes - 1; length++) {
        assert_false(dgram_contact_read((const uint8_t *)contact_bytes, length, &contact));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_has_its_documented_layout),
        cmocka_unit_test(an_ack_has_its_documented_layout),
        cmocka_unit_test(a_probe_has_its_documented_layout),
        cmocka_unit_test(ranges_must_descend_and_be_few),
        cmocka_unit_test(offsets_and_numbers_compare_across_their_wrap),
        cmocka_unit_test(a_contact_has_its_documented_layout),
        cmocka_unit_test(the_largest_contact_fits),
        cmocka_unit_test(a_contact_of_another_wire_version_is_refused),
        cmocka_unit_test(a_malformed_contact_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
