/* SPDX-License-Identifier: BSD-3-Clause */

/* Verbose output and error texts for the layers that know nothing of Open MPI. */
#ifndef DGRAM_LOG_H
#define DGRAM_LOG_H

#include <stdbool.h>
#include <stddef.h>

/* The numbers are those of btl_base_verbose. */
typedef enum dgram_log_level {
    DGRAM_LOG_TROUBLE = 5,  /* completion errors, failovers, lost peers */
    DGRAM_LOG_CHOICES = 20, /* providers, interfaces, queues, paths */
    DGRAM_LOG_DETAIL = 50,  /* every candidate path */
} dgram_log_level_t;

typedef void dgram_log_sink_t(const char *line);

/* Lines at or below `verbosity` go to `sink`, from any thread. Call before any thread starts. */
void dgram_log_open(int verbosity, dgram_log_sink_t *sink);

bool dgram_log_wanted(dgram_log_level_t level);

__attribute__((format(printf, 2, 3))) void dgram_log(dgram_log_level_t level, const char *format,
                                                     ...);

#define DGRAM_TEXT_BYTES 2048

/* A bounded string that is always terminated. Start it as {0}. */
typedef struct dgram_text {
    size_t length;
    char chars[DGRAM_TEXT_BYTES];
} dgram_text_t;

/* Appends as much as fits. */
__attribute__((format(printf, 2, 3))) void dgram_text_add(dgram_text_t *text, const char *format,
                                                          ...);

#endif
