/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/counters.h"

#include <inttypes.h>

void dgram_counters_describe(const dgram_counters_t *counters, dgram_text_t *text)
{
#define DESCRIBE(name, meaning) dgram_text_add(text, " " #name "=%" PRIu64, counters->name);
    DGRAM_COUNTERS(DESCRIBE)
#undef DESCRIBE
}
