/* SPDX-License-Identifier: BSD-3-Clause */

/* The packets that carry no data: ACKs, probes and their replies, pings and farewells. */
#ifndef DGRAM_CONTROL_H
#define DGRAM_CONTROL_H

#include "opal/dgram/protocol/peer.h"

/* Sends all that is owed to the peer. False if something must wait for a send credit. */
bool dgram_control_send(dgram_peer_t *peer, dgram_time_t now);

/* Sends the next probe of the MTU search, if one is due and there is a credit. */
void dgram_control_probe_mtu(dgram_peer_t *peer, dgram_path_t *path, dgram_time_t now);

/* These serve data packets too. Writing an ACK settles the debt, so it must then be sent. */
dgram_header_t dgram_control_header(const dgram_peer_t *peer, const dgram_path_t *path,
                                    dgram_packet_kind_t kind);
uint8_t *dgram_control_write_ack(uint8_t *out, dgram_peer_t *peer, dgram_path_t *path,
                                 dgram_time_t now);
uint8_t *dgram_control_reserve(const dgram_peer_t *peer, const dgram_path_t *path,
                               dgram_channel_kind_t channel);
void dgram_control_post(const dgram_peer_t *peer, const dgram_path_t *path,
                        dgram_channel_kind_t channel, size_t length, size_t packet_bytes);

#endif
