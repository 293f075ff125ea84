/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Numbers as people type them in settings: blanks around them, a fraction, and a unit in either
 * case. Each parser returns false for anything else, and for a value above 2^53.
 */
#ifndef DGRAM_SETTING_H
#define DGRAM_SETTING_H

#include <stdbool.h>
#include <stdint.h>

/* A whole number, with k, M or G (and then B or iB) for powers of 1024. */
bool dgram_parse_amount(const char *text, uint64_t *amount);

/* Seconds, or a number with ms, s, min or h. The result is in nanoseconds. */
bool dgram_parse_duration(const char *text, uint64_t *nanoseconds);

#endif
