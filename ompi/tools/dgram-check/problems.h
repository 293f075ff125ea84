/* SPDX-License-Identifier: BSD-3-Clause */

/* What is wrong with a cluster, grouped by kind so that the list stays short at any size. */
#ifndef DGRAM_CHECK_PROBLEMS_H
#define DGRAM_CHECK_PROBLEMS_H

#include "ompi/tools/dgram-check/cluster.h"
#include "ompi/tools/dgram-check/team.h"

#define CHECK_PROBLEM_KINDS 7
#define CHECK_EXAMPLES_MAX 4

typedef struct check_problem {
    const char *id;
    const char *title;
    const char *remedy;
    check_status_t status;
    bool of_links; /* or else of hosts */
    size_t count;
    dgram_text_t examples[CHECK_EXAMPLES_MAX];
    dgram_text_t culprits; /* hosts that have it on most of their links, if those are few */
} check_problem_t;

typedef struct check_problems {
    size_t count;
    check_problem_t problem[CHECK_PROBLEM_KINDS]; /* the worst first */
    check_status_t status;
} check_problems_t;

void check_problems_find(const check_cluster_t *cluster, check_problems_t *problems);

#endif
