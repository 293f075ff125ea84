/* SPDX-License-Identifier: BSD-3-Clause */

/* Big-endian integers of 1 to 8 bytes, read with bounds checks and written without. */
#ifndef DGRAM_BYTES_H
#define DGRAM_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end gives zeros and sets `failed`, so that a parser checks once, at its end. */
typedef struct dgram_reader {
    const uint8_t *next;
    size_t left;
    bool failed;
} dgram_reader_t;

static inline void dgram_read_bytes(dgram_reader_t *reader, uint8_t *bytes, size_t length)
{
    if (length > reader->left) {
        reader->failed = true;
        memset(bytes, 0, length);
        return;
    }
    memcpy(bytes, reader->next, length);
    reader->next += length;
    reader->left -= length;
}

static inline uint64_t dgram_read(dgram_reader_t *reader, size_t width)
{
    uint64_t value = 0;
    dgram_read_bytes(reader, (uint8_t *)&value, width);
    return be64toh(value) >> (8 * (sizeof value - width));
}

/* Each returns the end of what it wrote. */
static inline uint8_t *dgram_write_bytes(uint8_t *out, const uint8_t *bytes, size_t length)
{
    memcpy(out, bytes, length);
    return out + length;
}

static inline uint8_t *dgram_write(uint8_t *out, uint64_t value, size_t width)
{
    uint64_t big_endian = htobe64(value << (8 * (sizeof value - width)));
    return dgram_write_bytes(out, (const uint8_t *)&big_endian, width);
}

#endif
