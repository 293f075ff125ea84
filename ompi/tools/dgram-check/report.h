/* SPDX-License-Identifier: BSD-3-Clause */

/* The results, for people and for programs. */
#ifndef DGRAM_CHECK_REPORT_H
#define DGRAM_CHECK_REPORT_H

#include "ompi/tools/dgram-check/problems.h"

/* For a large cluster, unless `every_link` is set, the table gives way to a summary. */
void check_report_text(FILE *out, const check_cluster_t *cluster, const check_problems_t *problems,
                       bool every_link);

void check_report_json(FILE *out, const check_cluster_t *cluster, const check_problems_t *problems);

#endif
