/* SPDX-License-Identifier: BSD-3-Clause */

/* The parsers of what users type: amounts, durations and lists of interfaces. */
#include "opal/dgram/fabric/filter.h"
#include "opal/dgram/util/setting.h"
#include "test/fuzz/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_MAX_BYTES 4096

/* Blanks around a number change nothing. */
static void check_number(bool (*parse)(const char *, uint64_t *), const char *text)
{
    char padded[TEXT_MAX_BYTES + sizeof " \n"];
    (void)snprintf(padded, sizeof padded, " %s\n", text);
    uint64_t value = 0;
    uint64_t padded_value = 0;
    bool valid = parse(text, &value);
    bool padded_valid = parse(padded, &padded_value);
    assert(valid == padded_valid && value == padded_value && value <= UINT64_C(1) << 53);
}

/* Nor do blanks and commas around a list. */
static void check_list(const char *list)
{
    static const dgram_rail_traits_t interfaces[] = {
        {.name = "eth0:1", .family = DGRAM_FAMILY_IPV4, .ip = {10, 1, 2, 3}},
        {.name = "lo", .family = DGRAM_FAMILY_IPV6, .ip = {[15] = 1}},
        {.name = "efa_0", .family = DGRAM_FAMILY_OPAQUE}};
    char padded[TEXT_MAX_BYTES + sizeof ",  ,"];
    (void)snprintf(padded, sizeof padded, ", %s ,", list);
    dgram_text_t wrong = {0};
    bool valid = dgram_filter_check(list, &wrong);
    assert(valid == (wrong.length == 0) && strstr(list, wrong.chars) != NULL);
    assert(valid == dgram_filter_check(padded, &wrong));
    for (size_t i = 0; i < sizeof interfaces / sizeof *interfaces; i++) {
        bool matches = dgram_filter_matches(list, &interfaces[i]);
        bool begins = dgram_filter_begins(list, interfaces[i].name);
        assert(matches == dgram_filter_matches(padded, &interfaces[i]));
        assert(begins == dgram_filter_begins(padded, interfaces[i].name));
        assert(!dgram_filter_empty(list) || !(matches || begins));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size < TEXT_MAX_BYTES ? size : TEXT_MAX_BYTES);
    assert(text != NULL);
    check_number(dgram_parse_amount, text);
    check_number(dgram_parse_duration, text);
    check_list(text);
    free(text);
    return 0;
}
