/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef DGRAM_CHECK_OPTIONS_H
#define DGRAM_CHECK_OPTIONS_H

#include "opal/dgram/util/log.h"
#include "opal/dgram/util/units.h"

typedef struct check_options {
    bool all;
    bool json;
    bool quiet;
    bool help;
    bool version;
    dgram_time_t duration;
    dgram_time_t timeout;
} check_options_t;

extern const char check_usage[];

/* On a bad argument, `why` names it. */
bool check_options_read(int argc, char **argv, check_options_t *options, dgram_text_t *why);

#endif
