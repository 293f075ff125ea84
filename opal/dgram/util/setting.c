/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/setting.h"

#include "opal/dgram/util/units.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define VALUE_MAX (UINT64_C(1) << 53)

typedef struct unit {
    const char *name;
    uint64_t scale;
} unit_t;

typedef struct decimal {
    uint64_t whole; /* stops growing once it is above VALUE_MAX */
    double fraction;
} decimal_t;

/* strtod() would follow the application's locale, in which a point may not be a point. */
static const char *read_decimal(const char *text, decimal_t *number)
{
    size_t whole_digits = strspn(text, DIGITS);
    const char *fraction = text + whole_digits + (text[whole_digits] == '.');
    size_t fraction_digits = strspn(fraction, DIGITS);
    *number = (decimal_t){0};
    for (size_t i = 0; i < whole_digits && number->whole <= VALUE_MAX; i++) {
        number->whole = number->whole * 10 + (uint64_t)(text[i] - '0');
    }
    for (size_t i = fraction_digits; i > 0; i--) {
        number->fraction = (number->fraction + (fraction[i - 1] - '0')) / 10;
    }
    return whole_digits + fraction_digits > 0 ? fraction + fraction_digits : NULL;
}

/* A fraction is rounded, but never to nothing: 0 has a meaning of its own in most settings. */
static bool apply_scale(const decimal_t *number, uint64_t scale, uint64_t *result)
{
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative. */
    uint64_t part = (uint64_t)(number->fraction * (double)scale + 0.5);
    if (number->whole > (VALUE_MAX - part) / scale ||
        (number->fraction > 0 && (scale == 1 || number->whole + part == 0))) {
        return false;
    }
    *result = number->whole * scale + part;
    return true;
}

static bool parse(const char *text, const unit_t *units, uint64_t *result)
{
    decimal_t number;
    text = read_decimal(text + strspn(text, BLANKS), &number);
    if (text == NULL) {
        return false;
    }
    text += strspn(text, BLANKS);
    size_t length = strcspn(text, BLANKS);
    if (text[length + strspn(text + length, BLANKS)] != '\0') {
        return false;
    }
    for (const unit_t *unit = units; unit->name != NULL; unit++) {
        if (strlen(unit->name) == length && strncasecmp(text, unit->name, length) == 0) {
            return apply_scale(&number, unit->scale, result);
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
