/* SPDX-License-Identifier: BSD-3-Clause */

/* One host's measurements of its links to the others, made with the transport itself. */
#ifndef DGRAM_CHECK_MEASURE_H
#define DGRAM_CHECK_MEASURE_H

#include "ompi/tools/dgram-check/cluster.h"

typedef struct check_bench {
    dgram_transport_t *transport;
    size_t host_count;
    size_t place;         /* of this host */
    dgram_peer_t **peers; /* by host; NULL for this one, and where dgram cannot run */
    check_link_t *links;  /* by host */
    dgram_time_t timeout;
} check_bench_t;

/*
 * The steps, which every host takes together. In the first, only one host of each pair sends, as in
 * MPI_Init's check: so a firewall that lets nothing in unasked is found out.
 */
void check_seek_half(check_bench_t *bench);
void check_seek_all(check_bench_t *bench);
void check_measure(check_bench_t *bench, dgram_time_t duration);

/* Answers the other hosts for a moment. Call it until all have finished measuring. */
void check_serve(void);

#endif
