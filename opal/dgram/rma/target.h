/* SPDX-License-Identifier: BSD-3-Clause */

/* The side whose memory is reached: checks requests, applies them and answers. */
#ifndef DGRAM_TARGET_H
#define DGRAM_TARGET_H

#include "opal/dgram/rma/partner.h"

/* False if the message is malformed, or one too many. */
bool dgram_target_take_request(dgram_partner_t *partner, const dgram_message_t *message);

/* One reply answers a run of requests that fetch nothing. Call this when the run is over. */
void dgram_target_answer_stores(dgram_partner_t *partner);

/* Says that a region which the partner has used is gone. */
void dgram_target_end_visit(dgram_partner_t *partner);

#endif
