/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The packets in flight on a path, and the detection of their loss, after RFC 9002: a packet is
 * lost once a later one is acknowledged and it is too far behind, in numbers or in time.
 */
#ifndef DGRAM_FLIGHT_H
#define DGRAM_FLIGHT_H

#include "opal/dgram/protocol/rtt.h"
#include "opal/dgram/protocol/wire.h"
#include "opal/dgram/util/list.h"
#include "opal/dgram/util/pool.h"

#define DGRAM_STREAM_FILLER DGRAM_STREAMS

/* Packets with consecutive numbers and consecutive payloads, so that a train costs one record. */
typedef struct dgram_run {
    dgram_list_t link;
    uint64_t offset;
    dgram_time_t sent_at;
    uint32_t first;
    uint32_t packets;
    uint32_t length;       /* of all payloads */
    uint16_t step;         /* of each payload but the last */
    uint16_t packet_bytes; /* of the first packet */
    uint8_t stream;        /* or DGRAM_STREAM_FILLER */
} dgram_run_t;

typedef struct dgram_flight {
    dgram_list_t runs;
    dgram_time_t last_sent_at;
    uint32_t next_number;
    uint32_t largest_acked;
    uint32_t bytes; /* of payload */
    uint32_t packets;
    uint32_t last_lost;
    bool watching_last_lost;
    uint8_t reordering; /* how often a packet declared lost has turned up */
} dgram_flight_t;

/* What one acknowledgement, or the passing of time, settled. */
typedef struct dgram_verdict {
    uint32_t acked_bytes;
    uint16_t acked_packet_bytes; /* the largest */
    bool acked_stream_data;
    bool lost_turned_up;         /* the packet last taken for lost was only late */
    dgram_time_t newest_sent_at; /* of the newest packet, if it is newly acknowledged; else 0 */
    dgram_list_t lost;           /* runs, which the caller now owns */
} dgram_verdict_t;

void dgram_flight_init(dgram_flight_t *flight);
void dgram_verdict_init(dgram_verdict_t *verdict);

/* Numbers and records a copy of `run`. False for want of memory. */
bool dgram_flight_add(dgram_flight_t *flight, dgram_pool_t *pool, const dgram_run_t *run);

/* Numbers a ping, which needs no record. */
void dgram_flight_add_ping(dgram_flight_t *flight, dgram_time_t now);

/* `ack` names no packet that is yet to be sent. */
void dgram_flight_acknowledge(dgram_flight_t *flight, dgram_pool_t *pool, const dgram_ack_t *ack,
                              dgram_verdict_t *verdict);
void dgram_flight_detect_loss(dgram_flight_t *flight, const dgram_rtt_t *rtt, dgram_time_t now,
                              dgram_verdict_t *verdict);

/* When detection would next find a loss with no further acknowledgement. */
dgram_time_t dgram_flight_loss_time(const dgram_flight_t *flight, const dgram_rtt_t *rtt);

/* Moves every run to `runs`. */
void dgram_flight_abandon(dgram_flight_t *flight, dgram_list_t *runs);

/* Whether the newest packet, be it a ping, awaits its acknowledgement. */
static inline bool dgram_flight_open(const dgram_flight_t *flight)
{
    return flight->largest_acked + 1 != flight->next_number;
}

static inline dgram_run_t *dgram_run_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_run_t, link);
}

static inline void dgram_run_free(dgram_run_t *run, dgram_pool_t *pool)
{
    dgram_list_remove(&run->link);
    dgram_pool_put(pool, run, sizeof *run);
}

#endif
