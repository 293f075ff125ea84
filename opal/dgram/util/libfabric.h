/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libfabric's library, loaded only for a provider that is not built in. Debian's takes 200 ms to
 * load, eight times the rest of MPI_Init, and nearly all of the API is inline calls through the
 * provider's own tables. The few functions that fastudp needs work here with or without it.
 */
#ifndef DGRAM_LIBFABRIC_H
#define DGRAM_LIBFABRIC_H

#include <rdma/fabric.h>

typedef struct dgram_libfabric {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    const char *(*strerror)(int error);
} dgram_libfabric_t;

/* NULL if it cannot be loaded, and then dlerror() says why. Call it before any info is made. */
const dgram_libfabric_t *dgram_libfabric_load(void);

/* As fi_dupinfo(), fi_freeinfo() and fi_strerror(). */
struct fi_info *dgram_info_copy(const struct fi_info *info);
void dgram_info_free(struct fi_info *infos);
const char *dgram_strerror(int error);

#endif
