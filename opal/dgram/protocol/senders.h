/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The peers that sent data lately, counted over two short epochs. They share the receive buffers.
 * Start both types as {0}.
 */
#ifndef DGRAM_SENDERS_H
#define DGRAM_SENDERS_H

#include "opal/dgram/util/units.h"

#include <stdbool.h>

typedef struct dgram_sender {
    uint32_t epoch; /* in which it last sent data */
    bool hungry;    /* it then had more to send */
} dgram_sender_t;

typedef struct dgram_senders {
    dgram_time_t epoch_ends_at;
    uint32_t epoch;
    uint32_t count;
    uint32_t previous_count;
    uint32_t hungry[2]; /* by whether they last sent in an even or an odd epoch */
} dgram_senders_t;

void dgram_senders_note(dgram_senders_t *senders, dgram_sender_t *sender, bool hungry,
                        dgram_time_t now);

/* Never less than 1. */
uint32_t dgram_senders_count(const dgram_senders_t *senders);

/* The hungry divide all the shares of a socket among them. For any other sender this is 0. */
uint32_t dgram_senders_burst_shares(const dgram_senders_t *senders, const dgram_sender_t *sender);

#endif
