/* SPDX-License-Identifier: BSD-3-Clause */

/* Which of the provider's addresses may become rails. */
#ifndef DGRAM_CANDIDATES_H
#define DGRAM_CANDIDATES_H

#include "opal/dgram/fabric/private.h"
#include "opal/dgram/fastudp/interfaces.h"

/* Start it as {0}, and free it after a failure too. */
typedef struct dgram_candidates {
    size_t count;
    dgram_candidate_t *entry; /* best first */
    struct fi_info *infos;
    fastudp_interfaces_t host;
} dgram_candidates_t;

/* Finds at least one. */
bool dgram_candidates_find(dgram_setup_t *setup, dgram_candidates_t *candidates);
void dgram_candidates_free(dgram_candidates_t *candidates);

/* Appends the sentence that lists the host's interfaces. */
void dgram_candidates_describe_host(const dgram_candidates_t *candidates, dgram_text_t *text);

void dgram_log_skipped(const dgram_rail_traits_t *traits, const char *reason);

#endif
