/* SPDX-License-Identifier: BSD-3-Clause */

/* Interface lists as people type them: names and subnets of either family, between commas. */
#ifndef DGRAM_FILTER_H
#define DGRAM_FILTER_H

#include "opal/dgram/fabric/rail.h"

/* Whether the list has no entry. It may be NULL. */
bool dgram_filter_empty(const char *list);

/* On failure, appends the first malformed entry to `entry`. */
bool dgram_filter_check(const char *list, dgram_text_t *entry);

bool dgram_filter_matches(const char *list, const dgram_rail_traits_t *traits);

/* Whether `name` begins with an entry, which is how btl/tcp reads an exclusion such as "docker". */
bool dgram_filter_begins(const char *list, const char *name);

/* An alias such as eth0:1 is on the card eth0. */
bool dgram_same_card(const char *name, const char *other);

/* Whether `traits` has an address within the subnet of `subnet`. */
bool dgram_in_subnet(const dgram_rail_traits_t *traits, const dgram_rail_traits_t *subnet);

#endif
