/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets in. Whatever fails a check is counted and dropped, with no reply and no allocation. */
#ifndef DGRAM_INPUT_H
#define DGRAM_INPUT_H

#include "opal/dgram/protocol/node.h"

/* `arrived_at`, no later than `now`, is 0 if the train may have lain unread for an unknown time. */
void dgram_input(dgram_node_t *node, dgram_lane_t lane, const dgram_arrival_t *arrival,
                 dgram_time_t arrived_at, dgram_time_t now);

#endif
