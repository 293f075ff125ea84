/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int log_verbosity;
static dgram_log_sink_t *log_sink;

void dgram_log_open(int verbosity, dgram_log_sink_t *sink)
{
    log_verbosity = verbosity;
    log_sink = sink;
}

bool dgram_log_wanted(dgram_log_level_t level)
{
    return log_sink != NULL && (int)level <= log_verbosity;
}

void dgram_log(dgram_log_level_t level, const char *format, ...)
{
    if (!dgram_log_wanted(level)) {
        return;
    }
    char line[DGRAM_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    log_sink(line);
}

void dgram_text_add(dgram_text_t *text, const char *format, ...)
{
    char *end = text->chars + text->length;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(end, sizeof text->chars - text->length, format, arguments);
    va_end(arguments);
    text->length += strlen(end);
}
