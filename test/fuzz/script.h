/* SPDX-License-Identifier: BSD-3-Clause */

/* For a target that reads its input as a script of choices. Beyond its end, every draw is 0. */
#ifndef FUZZ_SCRIPT_H
#define FUZZ_SCRIPT_H

#include "opal/dgram/util/bytes.h"

static dgram_reader_t script;

static inline uint8_t draw(void)
{
    return (uint8_t)dgram_read(&script, 1);
}

/* From 0 to a little under 2^(8 + `doublings`). */
static inline uint64_t draw_magnitude(unsigned doublings)
{
    uint64_t digits = draw();
    return digits << draw() % (doublings + 1);
}

#endif
