/* SPDX-License-Identifier: BSD-3-Clause */

/* The vocabulary that the protocol and the fabric share. */
#ifndef DGRAM_ADDRESS_H
#define DGRAM_ADDRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DGRAM_ADDRESS_MAX_BYTES 56
#define DGRAM_RAILS_MAX 16

/* An endpoint's name, as its provider gave it. Equal names have equal bytes. */
typedef struct dgram_address {
    uint8_t length;
    uint8_t bytes[DGRAM_ADDRESS_MAX_BYTES];
} dgram_address_t;

/* An address that a rail is ready to send to. */
typedef uint32_t dgram_destination_t;
#define DGRAM_NO_DESTINATION UINT32_MAX

typedef enum dgram_channel_kind {
    DGRAM_DATA_CHANNEL,
    DGRAM_PRIORITY_CHANNEL,
    DGRAM_CHANNEL_KINDS
} dgram_channel_kind_t;

typedef enum dgram_family {
    DGRAM_FAMILY_OPAQUE,
    DGRAM_FAMILY_IPV4,
    DGRAM_FAMILY_IPV6,
} dgram_family_t;

#define DGRAM_INTERFACE_NAME_BYTES 32

/* What a peer must know of a rail to pair it with one of its own. */
typedef struct dgram_rail_traits {
    char name[DGRAM_INTERFACE_NAME_BYTES];
    dgram_family_t family;
    uint8_t ip[16];      /* network order; IPv4 fills the first four bytes */
    uint8_t prefix_bits; /* of the subnet */
    uint8_t card;        /* below DGRAM_RAILS_MAX, and equal for rails on one interface */
    bool loopback;
    uint32_t megabits; /* per second; 0 if unknown */
} dgram_rail_traits_t;

typedef struct dgram_channel_limits {
    size_t packet_bytes;  /* the largest packet that it can send or receive */
    size_t train_bytes;   /* the size of a send buffer */
    size_t train_packets; /* the most packets in a train */
    size_t receive_bytes; /* room for unread packets, each counted with packet_overhead more */
    size_t packet_overhead;
} dgram_channel_limits_t;

/* A train of packets as it arrived. Valid only during the call that it is passed to. */
typedef struct dgram_arrival {
    const uint8_t *bytes;
    size_t length;
    size_t packet_bytes;           /* equals `length` for a single packet */
    const dgram_address_t *source; /* NULL if the provider cannot tell */
    uint64_t timestamp; /* when it reached the host, in nanoseconds of CLOCK_REALTIME; or 0 */
} dgram_arrival_t;

#endif
