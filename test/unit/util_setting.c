/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/setting.h"
#include "test/unit/protocol_test.h"

typedef bool parser_t(const char *text, uint64_t *value);

static void expect(parser_t *parse, const char *text, uint64_t expected)
{
    uint64_t value = 0;
    if (!parse(text, &value) || value != expected) {
        fail_msg("'%s' gives %ju", text, (uintmax_t)value);
    }
}

static void expect_refused(parser_t *parse, const char *text)
{
    uint64_t value = 7;
    if (parse(text, &value) || value != 7) {
        fail_msg("'%s' is taken for %ju", text, (uintmax_t)value);
    }
}

CASE(amounts_are_read_as_people_type_them)
{
    expect(dgram_parse_amount, "0", 0);
    expect(dgram_parse_amount, "010", 10);
    expect(dgram_parse_amount, " \t4096\r\n", 4096);
    expect(dgram_parse_amount, "208k", 208 * DGRAM_KIB);
    expect(dgram_parse_amount, "4 MiB ", 4 * DGRAM_MIB);
    expect(dgram_parse_amount, "1.5mb", 1536 * DGRAM_KIB);
    expect(dgram_parse_amount, ".5G", 512 * DGRAM_MIB);
    expect(dgram_parse_amount, "9007199254740992", UINT64_C(1) << 53);
}

CASE(a_fraction_of_a_unit_need_not_come_to_whole_bytes)
{
    expect(dgram_parse_amount, "1.2M", 1258291);
    expect(dgram_parse_amount, "0.1k", 102);
}

CASE(durations_are_read_as_people_type_them)
{
    expect(dgram_parse_duration, "60", 60 * DGRAM_SECOND);
    expect(dgram_parse_duration, "0.1", 100 * DGRAM_MS);
    expect(dgram_parse_duration, "2.", 2 * DGRAM_SECOND);
    expect(dgram_parse_duration, " 250 MS ", 250 * DGRAM_MS);
    expect(dgram_parse_duration, "30sec", 30 * DGRAM_SECOND);
    expect(dgram_parse_duration, "1.5min", 90 * DGRAM_SECOND);
    expect(dgram_parse_duration, "24h", 86400 * DGRAM_SECOND);
}

CASE(a_computed_duration_may_have_any_number_of_decimals)
{
    expect(dgram_parse_duration, "0.30000000000000004", 300 * DGRAM_MS);
    expect(dgram_parse_duration, "3.3333333333333335", 3333333333);
    expect(dgram_parse_duration, "1.50000000000000000000000000000000", 1500 * DGRAM_MS);
}

CASE(anything_else_is_refused)
{
    const char *const texts[] = {"",
                                 " ",
                                 ".",
                                 "-1",
                                 "1.2.3",
                                 "1,5",
                                 "1 2",
                                 "1e3",
                                 "0x10",
                                 "inf",
                                 "nan",
                                 "m",
                                 "1 m m",
                                 "1mm",
                                 "9007199254740993",
                                 "18446744073709551617"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        expect_refused(dgram_parse_amount, texts[i]);
        expect_refused(dgram_parse_duration, texts[i]);
    }
    expect_refused(dgram_parse_amount, "1.5");
    expect_refused(dgram_parse_amount, "1s");
    expect_refused(dgram_parse_amount, "17179869184g");
    expect_refused(dgram_parse_duration, "1k");
}

/* Zero means "never" or "the default". */
CASE(a_tiny_value_is_not_rounded_to_zero)
{
    expect_refused(dgram_parse_duration, "0.0000000001");
    expect_refused(dgram_parse_amount, "0.0001k");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_are_read_as_people_type_them),
        cmocka_unit_test(a_fraction_of_a_unit_need_not_come_to_whole_bytes),
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(a_computed_duration_may_have_any_number_of_decimals),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(a_tiny_value_is_not_rounded_to_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
