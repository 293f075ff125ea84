/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/setting.h"

#include "opal/dgram/util/units.h"

#include <ctype.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define VALUE_MAX 0x1p53

typedef struct unit {
    const char *name;
    uint64_t scale;
} unit_t;

/* strtod() would follow the application's locale, in which a point may not be a point. */
static const char *read_decimal(const char *text, double *digits, double *divisor)
{
    bool any_digit = false;
    bool in_fraction = false;
    *digits = 0;
    *divisor = 1;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        any_digit = true;
        *digits = *digits * 10 + (*text - '0');
        *divisor *= in_fraction ? 10 : 1;
    }
    return any_digit ? text : NULL;
}

static bool parse(const char *text, const unit_t *units, uint64_t *result)
{
    double digits = 0;
    double divisor = 1;
    text = read_decimal(text + strspn(text, BLANKS), &digits, &divisor);
    if (text == NULL) {
        return false;
    }
    text += strspn(text, BLANKS);
    size_t length = strcspn(text, BLANKS);
    if (text[length + strspn(text + length, BLANKS)] != '\0') {
        return false;
    }
    for (const unit_t *unit = units; unit->name != NULL; unit++) {
        double value = digits * (double)unit->scale / divisor;
        if (strlen(unit->name) == length && strncasecmp(text, unit->name, length) == 0 &&
            value <= VALUE_MAX && value == (double)(uint64_t)value) {
            *result = (uint64_t)value;
            return true;
        }
    }
    return false;
}

bool dgram_parse_amount(const char *text, uint64_t *amount)
{
    const uint64_t gib = DGRAM_KIB * DGRAM_MIB;
    const unit_t units[] = {{"", 1},           {"b", 1},           {"k", DGRAM_KIB},
                            {"kb", DGRAM_KIB}, {"kib", DGRAM_KIB}, {"m", DGRAM_MIB},
                            {"mb", DGRAM_MIB}, {"mib", DGRAM_MIB}, {"g", gib},
                            {"gb", gib},       {"gib", gib},       {NULL, 0}};
    return parse(text, units, amount);
}

bool dgram_parse_duration(const char *text, uint64_t *nanoseconds)
{
    const unit_t units[] = {{"", DGRAM_SECOND},         {"ms", DGRAM_MS},
                            {"s", DGRAM_SECOND},        {"sec", DGRAM_SECOND},
                            {"m", 60 * DGRAM_SECOND},   {"min", 60 * DGRAM_SECOND},
                            {"h", 3600 * DGRAM_SECOND}, {NULL, 0}};
    return parse(text, units, nanoseconds);
}
