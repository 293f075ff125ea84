/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A path: one of our rails paired with one of a peer's. It carries data once probes have been
 * answered on both of its channels, and has packet numbers, windows and an MTU of its own.
 */
#ifndef DGRAM_PATH_H
#define DGRAM_PATH_H

#include "opal/dgram/protocol/congestion.h"
#include "opal/dgram/protocol/flight.h"
#include "opal/dgram/protocol/gauge.h"
#include "opal/dgram/protocol/mtu.h"
#include "opal/dgram/protocol/receipts.h"

/* What has been seen on a path. */
enum {
    DGRAM_SEEN_DATA_REPLY = 1 << 0, /* to a probe of the base size or more */
    DGRAM_SEEN_PRIORITY_REPLY = 1 << 1,
    DGRAM_SEEN_TINY_REPLY = 1 << 2, /* on the data channel */
    DGRAM_SEEN_PROBE = 1 << 3,
    DGRAM_SEEN_LENGTH = 1 << 4, /* a lone packet has borne out the least round trip */
    DGRAM_SEEN_PROOF = DGRAM_SEEN_DATA_REPLY | DGRAM_SEEN_PRIORITY_REPLY,
};

/* Packets that wait for a send credit. */
enum {
    DGRAM_OWED_DATA_PROBE = 1 << 0,
    DGRAM_OWED_PRIORITY_PROBE = 1 << 1,
    DGRAM_OWED_TINY_PROBE = 1 << 2,
    DGRAM_OWED_PING = 1 << 3,
};

typedef struct dgram_path_end {
    uint8_t rail;
    uint8_t card;
} dgram_path_end_t;

typedef struct dgram_path {
    dgram_list_t link;
    dgram_path_end_t local;
    dgram_path_end_t remote;
    uint8_t seen;
    uint8_t owed;
    uint8_t farewells_owed;
    uint8_t attempts;     /* rounds of probes, or once proven of pings, since the last answer */
    uint8_t last_flags;   /* of the newest packet sent */
    uint8_t burst_shares; /* how many times `socket_bytes` the burst under way may take, or 0 */
    bool stalled;
    bool in_use : 1;
    bool read_steadily : 1;
    bool error_is_remote : 1;
    int error; /* the last that the fabric or the network gave since an answer, or 0 */
    dgram_destination_t destination[DGRAM_CHANNEL_KINDS];
    uint32_t echo_time[DGRAM_CHANNEL_KINDS];
    uint16_t echo_bytes[DGRAM_CHANNEL_KINDS]; /* 0 if no reply is owed */
    uint32_t socket_bytes;                    /* our share of the peer's socket */
    uint32_t unprompted_bytes;                /* sent since a prompt ACK was last asked for */
    uint32_t unprompted_packets;
    uint32_t lateness; /* of recent ACKs, in nanoseconds, as when ranks share cores */
    dgram_rtt_t rtt;
    dgram_time_t attempt_at;  /* of the last round of probes, or the first of the pings */
    dgram_time_t alert_until; /* loss was seen lately, so timers are tight */
    dgram_flight_t flight;
    dgram_receipts_t receipts;
    dgram_congestion_t congestion;
    dgram_mtu_t mtu;
    dgram_gauge_t gauge;
} dgram_path_t;

void dgram_path_init(dgram_path_t *path, dgram_path_end_t local, dgram_path_end_t remote,
                     size_t packet_bytes);

/* Notes the round trip that an ACK gave. `lone` is whether just one packet was in flight. */
void dgram_path_sample(dgram_path_t *path, dgram_time_t round_trip, bool lone, dgram_time_t now);

/* How much of a round trip is surely spent in the network. */
dgram_time_t dgram_path_transit(const dgram_path_t *path);

/* When pacing, or a window of less than one packet, next admits a train. */
dgram_time_t dgram_path_paced_at(const dgram_path_t *path);

/* How long an answer may take before it is worth asking again. */
dgram_time_t dgram_path_patience(const dgram_path_t *path, dgram_time_t now);

/* When the next round of probes or the next tail probe is due, or DGRAM_NEVER. */
dgram_time_t dgram_path_retry_at(const dgram_path_t *path, bool spare, dgram_time_t now);

/* Makes it owed. A path whose pings go unanswered for long enough becomes stalled. */
void dgram_path_retry(dgram_path_t *path, dgram_time_t now);

/* Notes how long data waited for its ACK. */
void dgram_path_note_wait(dgram_path_t *path, dgram_time_t wait);

void dgram_path_alert(dgram_path_t *path, dgram_time_t now);

static inline dgram_path_t *dgram_path_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_path_t, link);
}

static inline bool dgram_path_proven(const dgram_path_t *path)
{
    return (path->seen & DGRAM_SEEN_PROOF) == DGRAM_SEEN_PROOF;
}

/*
 * An answer to any ping settles those sent after it too. Otherwise, with answers slower than the
 * timer, each ping would call for another without end.
 */
static inline bool dgram_path_expects_answer(const dgram_path_t *path)
{
    return dgram_flight_open(&path->flight) && (path->flight.packets > 0 || path->attempts > 0);
}

static inline uint32_t dgram_path_payload_bytes(const dgram_path_t *path)
{
    return path->mtu.bytes - (uint32_t)DGRAM_HEADER_BYTES;
}

#endif
