/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The messages of the one-sided stream, laid out in docs/one-sided.md. The stream delivers each
 * once and in order, so requests need no numbers: a reply answers the oldest that is unanswered.
 */
#ifndef DGRAM_MESSAGES_H
#define DGRAM_MESSAGES_H

#include "opal/dgram/util/units.h"

/* With its headers, a piece just fills a receive buffer that stays in the cache. */
#define DGRAM_PIECE_BYTES (256 * DGRAM_KIB - 64)

/* An origin stops at either limit on what is unanswered, which bounds a target's replies. */
#define DGRAM_REQUESTS_MAX 1024
#define DGRAM_REQUEST_BYTES_MAX (8 * DGRAM_MIB)

#define DGRAM_REQUEST_HEAD_MAX_BYTES 34

typedef enum dgram_rma_tag {
    DGRAM_TAG_PUT,     /* key:8 address:8 data */
    DGRAM_TAG_GET,     /* key:8 address:8 length:4 */
    DGRAM_TAG_ATOMIC,  /* key:8 address:8 width:1 kind:1 operand:8 compare:8 */
    DGRAM_TAG_BATCH,   /* key:8 entries; see batch.h */
    DGRAM_TAG_STORED,  /* count:4, which answers that many requests that fetch nothing */
    DGRAM_TAG_DATA,    /* data */
    DGRAM_TAG_VALUE,   /* before:8 */
    DGRAM_TAG_REFUSED, /* address:8 length:8 of what the key does not open */
    DGRAM_TAG_BOND,    /* holds:1, whether the sender has a region that the receiver has used */
} dgram_rma_tag_t;

#endif
