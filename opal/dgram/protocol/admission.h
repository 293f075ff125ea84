/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How much a path may send, by its congestion window and its share of the peer's socket, and when
 * it must ask for a prompt ACK so as not to run out of either.
 */
#ifndef DGRAM_ADMISSION_H
#define DGRAM_ADMISSION_H

#include "opal/dgram/protocol/path.h"

/* Bytes of payload that may leave now, out of `wanted`. */
size_t dgram_admission_bytes(const dgram_path_t *path, const dgram_channel_limits_t *limits,
                             uint64_t wanted, dgram_time_t now);

/* Counts a train just added to the flight, and returns the ACK flags for its last packet. */
uint8_t dgram_admission_train_sent(dgram_path_t *path, const dgram_channel_limits_t *limits,
                                   size_t bytes, size_t packets, bool urgent, dgram_time_t now);

#endif
