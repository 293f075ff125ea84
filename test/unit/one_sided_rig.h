/* SPDX-License-Identifier: BSD-3-Clause */

/* Nodes whose one-sided streams are joined directly, with no packets. */
#ifndef ONE_SIDED_RIG_H
#define ONE_SIDED_RIG_H

#include "opal/dgram/rma/apply.h"
#include "opal/dgram/rma/rma.h"

typedef struct end {
    dgram_node_t node;
    dgram_rma_t rma;
    dgram_peer_t *peer;
} end_t;

/* Laid out as an int, a short and an int, and a long and an int. */
enum {
    RIG_WORD = DGRAM_ELEMENT_BYTE + 1,
    RIG_GAPPED,
    RIG_PADDED,
    RIG_ELEMENTS
};

/*
 * Its one reduction adds byte by byte, and aborts if it is given what it was promised not to be.
 * A run of words is added without it, and so with carries.
 */
#define RIG_ADD DGRAM_ACTION_REDUCE
extern const dgram_arithmetic_t rig_arithmetic;

void open_end(end_t *end);
void close_end(end_t *end);

/* Everything arrives twice and is served, and is left unacknowledged. */
void carry(end_t *from, end_t *to);
void acknowledge(end_t *end);

void forge(end_t *from, uint8_t tag, const uint8_t *bytes, size_t length);

#endif
