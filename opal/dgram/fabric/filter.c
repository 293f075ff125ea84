/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fabric/filter.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define IPV4_BITS 32
#define IPV6_BITS 128

typedef struct entry {
    const char *start;
    size_t length;
} entry_t;

static bool next_entry(const char **list, entry_t *entry)
{
    entry->start = *list + strspn(*list, "," SPACES);
    entry->length = strcspn(entry->start, ",");
    *list = entry->start + entry->length;
    while (entry->length > 0 && strchr(SPACES, entry->start[entry->length - 1]) != NULL) {
        entry->length--;
    }
    return entry->length > 0;
}

/* An address with no prefix length stands for itself. */
static bool parse_subnet(const char *address, const char *prefix, dgram_rail_traits_t *pattern)
{
    if (inet_pton(AF_INET, address, pattern->ip) == 1) {
        pattern->family = DGRAM_FAMILY_IPV4;
        pattern->prefix_bits = IPV4_BITS;
    } else if (inet_pton(AF_INET6, address, pattern->ip) == 1) {
        pattern->family = DGRAM_FAMILY_IPV6;
        pattern->prefix_bits = IPV6_BITS;
    } else {
        return false;
    }
    if (prefix == NULL) {
        return true;
    }
    unsigned long bits = strtoul(prefix, NULL, 10);
    if (prefix[0] == '\0' || prefix[strspn(prefix, DIGITS)] != '\0' ||
        bits > pattern->prefix_bits) {
        return false;
    }
    pattern->prefix_bits = (uint8_t)bits;
    return true;
}

/* What looks like a mistyped address or list is not taken for a name. */
static bool plausible_name(const char *text)
{
    return strlen(text) < DGRAM_INTERFACE_NAME_BYTES && strpbrk(text, SPACES ";*\"'") == NULL &&
           text[strspn(text, DIGITS ".")] != '\0' && strchr(text, ':') == strrchr(text, ':');
}

/* The pattern is a subnet, or else has the opaque family and a name. */
static bool parse_entry(const entry_t *entry, dgram_rail_traits_t *pattern)
{
    char text[INET6_ADDRSTRLEN + sizeof "/128"] = "";
    if (entry->length >= sizeof text) {
        return false;
    }
    memcpy(text, entry->start, entry->length);
    *pattern = (dgram_rail_traits_t){.family = DGRAM_FAMILY_OPAQUE};
    char *slash = strchr(text, '/');
    if (slash != NULL) {
        *slash = '\0';
        return parse_subnet(text, slash + 1, pattern);
    }
    if (parse_subnet(text, NULL, pattern)) {
        return true;
    }
    memcpy(pattern->name, text, sizeof pattern->name - 1);
    return plausible_name(text);
}

bool dgram_filter_empty(const char *list)
{
    entry_t entry;
    return list == NULL || !next_entry(&list, &entry);
}

bool dgram_filter_check(const char *list, dgram_text_t *entry)
{
    dgram_rail_traits_t pattern;
    for (entry_t next; next_entry(&list, &next);) {
        if (!parse_entry(&next, &pattern)) {
            dgram_text_add(entry, "%.*s", (int)next.length, next.start);
            return false;
        }
    }
    return true;
}

bool dgram_same_card(const char *name, const char *other)
{
    size_t length = strcspn(name, ":");
    return length == strcspn(other, ":") && memcmp(name, other, length) == 0;
}

bool dgram_in_subnet(const dgram_rail_traits_t *traits, const dgram_rail_traits_t *subnet)
{
    size_t whole = subnet->prefix_bits / CHAR_BIT;
    unsigned rest = subnet->prefix_bits % CHAR_BIT;
    return traits->family == subnet->family && memcmp(traits->ip, subnet->ip, whole) == 0 &&
           (rest == 0 || (traits->ip[whole] ^ subnet->ip[whole]) >> (CHAR_BIT - rest) == 0);
}

static bool pattern_matches(const dgram_rail_traits_t *pattern, const dgram_rail_traits_t *traits)
{
    if (pattern->family != DGRAM_FAMILY_OPAQUE) {
        return dgram_in_subnet(traits, pattern);
    }
    return strchr(pattern->name, ':') != NULL ? strcmp(pattern->name, traits->name) == 0
                                              : dgram_same_card(pattern->name, traits->name);
}

bool dgram_filter_matches(const char *list, const dgram_rail_traits_t *traits)
{
    dgram_rail_traits_t pattern;
    for (entry_t next; next_entry(&list, &next);) {
        if (parse_entry(&next, &pattern) && pattern_matches(&pattern, traits)) {
            return true;
        }
    }
    return false;
}

bool dgram_filter_begins(const char *list, const char *name)
{
    for (entry_t next; next_entry(&list, &next);) {
        if (strncmp(name, next.start, next.length) == 0) {
            return true;
        }
    }
    return false;
}
