/* SPDX-License-Identifier: BSD-3-Clause */

/* Packets in. Whatever fails a check is counted and dropped, with no reply and no allocation. */
#ifndef DGRAM_INPUT_H
#define DGRAM_INPUT_H

#include "opal/dgram/protocol/node.h"

/* `punctual` says that the train cannot have lain unread for long, so that it times the network. */
void dgram_input(dgram_node_t *node, dgram_lane_t lane, const dgram_arrival_t *arrival,
                 bool punctual, dgram_time_t now);

#endif
