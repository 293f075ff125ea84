/* SPDX-License-Identifier: BSD-3-Clause */

/* Paths and their troubles, in words. */
#ifndef DGRAM_DIAGNOSIS_H
#define DGRAM_DIAGNOSIS_H

#include "opal/dgram/transport/transport.h"

#include <stdio.h>

#define DGRAM_NO_CANDIDATE_PHRASE "the two have no address family in common"

/* Why a path carries nothing. The later ones came nearer to working. */
typedef enum dgram_obstacle {
    DGRAM_OBSTACLE_UNTRIED,
    DGRAM_OBSTACLE_NO_ROUTE,
    DGRAM_OBSTACLE_NO_ANSWER,
    DGRAM_OBSTACLE_REFUSED,
    DGRAM_OBSTACLE_ONE_WAY,
    DGRAM_OBSTACLE_DATA_PORT,
    DGRAM_OBSTACLE_PRIORITY_PORT,
    DGRAM_OBSTACLE_SIZE,
    DGRAM_OBSTACLE_STOPPED,
    DGRAM_OBSTACLES
} dgram_obstacle_t;

/* For a path that does not work. */
dgram_obstacle_t dgram_obstacle_of(const dgram_path_t *path);
const char *dgram_obstacle_phrase(dgram_obstacle_t obstacle);

typedef struct dgram_diagnosis {
    dgram_text_t cause;   /* a phrase, such as "it was silent for 60 s" */
    dgram_text_t details; /* a line for each path, and for the provider's last error */
} dgram_diagnosis_t;

/* Explains why a peer was lost, or how its paths stand. `diagnosis` starts as {0}. */
void dgram_diagnose(dgram_transport_t *transport, const dgram_peer_t *peer,
                    dgram_diagnosis_t *diagnosis);

/* Writes a line for each path to each peer. */
void dgram_diagnosis_write_map(dgram_transport_t *transport, FILE *file);

/* The rest is for this folder, with the lock held. */
struct dgram_port;
void dgram_diagnosis_take_fault(dgram_transport_t *transport, const struct dgram_port *port,
                                const dgram_fault_t *fault);
void dgram_diagnosis_log_paths(const dgram_transport_t *transport, const dgram_peer_t *peer);

#endif
