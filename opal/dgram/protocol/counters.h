/* SPDX-License-Identifier: BSD-3-Clause */

/* The one table behind statistics lines and MPI_T performance variables. */
#ifndef DGRAM_COUNTERS_H
#define DGRAM_COUNTERS_H

#include "opal/dgram/util/log.h"

#include <stdint.h>

#define DGRAM_COUNTERS(X)                                                                  \
    X(messages_sent, "Messages queued for sending")                                        \
    X(messages_received, "Messages received whole")                                        \
    X(bytes_sent, "Bytes in the messages sent")                                            \
    X(bytes_received, "Bytes in the messages received")                                    \
    X(one_sided_started, "One-sided operations started on other processes")                \
    X(one_sided_served, "Requests of one-sided operations served for other processes")     \
    X(packets_sent, "Packets sent with data, resent ones included")                        \
    X(packets_received, "Packets received with data")                                      \
    X(packets_resent, "Packets sent with data that had been sent before")                  \
    X(packets_duplicate, "Packets received with nothing but data that had arrived before") \
    X(packets_rejected, "Datagrams dropped as malformed, or as meant for another process") \
    X(acks_sent, "Acknowledgements sent in packets of their own")                          \
    X(acks_deferred, "Times that an acknowledgement had to wait for a send credit")        \
    X(fast_retransmits, "Gaps in acknowledgements that were declared lost")                \
    X(pings_sent, "Tail probes, requests for credit and checks for life")                  \
    X(probes_sent, "Probes for a path or its MTU")                                         \
    X(mtu_black_holes, "Times that a path stopped passing large packets")                  \
    X(failovers, "Times that data moved off a stalled path")                               \
    X(provider_errors, "Errors from completion and event queues")                          \
    X(peers_lost, "Peers given up for good")                                               \
    X(idle_bytes, "Memory now in idle buffers, kept for reuse")                            \
    X(held_bytes_peak, "Most memory ever taken by data received but not delivered")

#define DGRAM_COUNTER_MEMBER(name, meaning) uint64_t name;

typedef struct dgram_counters {
    DGRAM_COUNTERS(DGRAM_COUNTER_MEMBER)
} dgram_counters_t;

/* Appends " name=value" for each counter. */
void dgram_counters_describe(const dgram_counters_t *counters, dgram_text_t *text);

#endif
