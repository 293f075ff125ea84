/* SPDX-License-Identifier: BSD-3-Clause */

/* The vocabulary that the protocol and the fabric share. */
#ifndef DGRAM_ADDRESS_H
#define DGRAM_ADDRESS_H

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

#endif
