/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/util/libfabric.h"

#include <dlfcn.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_UP(handle, name) (__extension__(__typeof__(library.name)) dlsym(handle, "fi_" #name))

static dgram_libfabric_t library;

const dgram_libfabric_t *dgram_libfabric_load(void)
{
    void *handle = dlopen("libfabric.so.1", RTLD_NOW);
    if (handle == NULL) {
        return NULL;
    }
    library = (dgram_libfabric_t){LOOK_UP(handle, getinfo), LOOK_UP(handle, fabric),
                                  LOOK_UP(handle, dupinfo), LOOK_UP(handle, freeinfo),
                                  LOOK_UP(handle, strerror)};
    return &library;
}

/* Without the library there are only fastudp's infos, which have no keys, handle or NIC. */
typedef struct packed_info {
    struct fi_info info;
    struct fi_tx_attr tx;
    struct fi_rx_attr rx;
    struct fi_ep_attr endpoint;
    struct fi_domain_attr domain;
    struct fi_fabric_attr fabric;
} packed_info_t;

static void *duplicate(const void *bytes, size_t length, bool *failed)
{
    void *copy = bytes != NULL ? malloc(length) : NULL;
    *failed |= bytes != NULL && copy == NULL;
    return copy != NULL ? memcpy(copy, bytes, length) : NULL;
}

static char *duplicate_text(const char *text, bool *failed)
{
    return text != NULL ? duplicate(text, strlen(text) + 1, failed) : NULL;
}

struct fi_info *dgram_info_copy(const struct fi_info *info)
{
    if (library.dupinfo != NULL) {
        return library.dupinfo(info);
    }
    packed_info_t *packed = calloc(1, sizeof *packed);
    if (packed == NULL) {
        return NULL;
    }
    if (info != NULL) {
        *packed = (packed_info_t){*info,          *info->tx_attr,     *info->rx_attr,
                                  *info->ep_attr, *info->domain_attr, *info->fabric_attr};
    }
    bool failed = false;
    struct fi_info *copy = &packed->info;
    copy->next = NULL;
    copy->tx_attr = &packed->tx;
    copy->rx_attr = &packed->rx;
    copy->ep_attr = &packed->endpoint;
    copy->domain_attr = &packed->domain;
    copy->fabric_attr = &packed->fabric;
    copy->src_addr = duplicate(copy->src_addr, copy->src_addrlen, &failed);
    copy->dest_addr = duplicate(copy->dest_addr, copy->dest_addrlen, &failed);
    packed->domain.name = duplicate_text(packed->domain.name, &failed);
    packed->fabric.name = duplicate_text(packed->fabric.name, &failed);
    packed->fabric.prov_name = duplicate_text(packed->fabric.prov_name, &failed);
    if (failed) {
        dgram_info_free(copy);
        return NULL;
    }
    return copy;
}

static void free_packed(struct fi_info *info)
{
    free(info->src_addr);
    free(info->dest_addr);
    free(info->domain_attr->name);
    free(info->fabric_attr->name);
    free(info->fabric_attr->prov_name);
    free(info);
}

void dgram_info_free(struct fi_info *infos)
{
    if (library.freeinfo != NULL) {
        library.freeinfo(infos);
        return;
    }
    while (infos != NULL) {
        struct fi_info *next = infos->next;
        free_packed(infos);
        infos = next;
    }
}

const char *dgram_strerror(int error)
{
    if (library.strerror != NULL) {
        return library.strerror(error);
    }
    /* libfabric's codes are errno's, and this is the only one of its own that fastudp reports. */
    return error == FI_ETRUNC ? "Truncated packet" : strerror(error);
}
