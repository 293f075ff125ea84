/* SPDX-License-Identifier: BSD-3-Clause */

/* The side that starts operations: cuts them into requests, and matches replies to them. */
#ifndef DGRAM_ORIGIN_H
#define DGRAM_ORIGIN_H

#include "opal/dgram/rma/partner.h"

void dgram_origin_start(dgram_partner_t *partner, dgram_operation_t *operation);

/* False if the message is malformed, or answers nothing that was asked. */
bool dgram_origin_take_reply(dgram_partner_t *partner, const dgram_message_t *message);

void dgram_origin_end_loan(dgram_rma_t *rma, dgram_operation_t *operation);

#endif
