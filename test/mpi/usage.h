/* SPDX-License-Identifier: BSD-3-Clause */

/* What a rank holds, less the two things that dgram keeps for speed, up to a fixed bound. */
#ifndef DGRAM_TEST_MPI_USAGE_H
#define DGRAM_TEST_MPI_USAGE_H

#include <stddef.h>

typedef struct usage {
    size_t heap; /* to the byte, less `idle` */
    size_t idle; /* in dgram's pools */
    size_t
        descriptors; /* less one connected UDP socket on each port, which is fastudp's shortcut */
    size_t resident;
} usage_t;

void usage_open(void);
void usage_close(void);

/* A packet that is on its way can make `heap` and `descriptors` higher, but never lower. */
usage_t usage_now(void);

#endif
