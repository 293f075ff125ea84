/* SPDX-License-Identifier: BSD-3-Clause */

/* The provider's root: its fabric, and an EQ on which nothing ever happens. */
#include "opal/dgram/fastudp/provider.h"

#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/fastudp/unsupported.h"

#include <stdlib.h>

int fastudp_close_plain(struct fid *fid)
{
    free(fid);
    return 0;
}

static struct fi_ops plain_fid_ops = FASTUDP_FID_OPS(fastudp_close_plain, no_bind, no_control);

/* NOLINTNEXTLINE(readability-non-const-parameter): libfabric fixes the signature. */
static ssize_t eq_read(struct fid_eq *eq, uint32_t *event, void *buffer, size_t length,
                       uint64_t flags)
{
    (void)eq, (void)event, (void)buffer, (void)length, (void)flags;
    return -FI_EAGAIN;
}

static ssize_t eq_readerr(struct fid_eq *eq, struct fi_eq_err_entry *entry, uint64_t flags)
{
    (void)eq, (void)entry, (void)flags;
    return -FI_EAGAIN;
}

static const char *eq_strerror(struct fid_eq *eq, int provider_error, const void *data,
                               char *buffer, size_t length)
{
    (void)eq, (void)data;
    return fastudp_strerror(provider_error, buffer, length);
}

static struct fi_ops_eq eq_ops = {
    .size = sizeof eq_ops,
    .read = eq_read,
    .readerr = eq_readerr,
    .write = no_eq_write,
    .sread = no_eq_sread,
    .strerror = eq_strerror,
};

static int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
                   void *context)
{
    (void)fabric, (void)attr;
    struct fid_eq *eq = malloc(sizeof *eq);
    if (eq == NULL) {
        return -FI_ENOMEM;
    }
    *eq = (struct fid_eq){.fid = {FI_CLASS_EQ, context, &plain_fid_ops}, .ops = &eq_ops};
    *result = eq;
    return 0;
}

static struct fi_ops_fabric fabric_ops = {
    .size = offsetof(struct fi_ops_fabric, domain2),
    .domain = fastudp_domain_open,
    .passive_ep = no_passive_ep,
    .eq_open = eq_open,
    .wait_open = no_wait_open,
    .trywait = fastudp_trywait,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
    struct fid_fabric *fabric = malloc(sizeof *fabric);
    if (fabric == NULL) {
        return -FI_ENOMEM;
    }
    *fabric = (struct fid_fabric){
        .fid = {FI_CLASS_FABRIC, context, &plain_fid_ops},
        .ops = &fabric_ops,
        .api_version = attr->api_version,
    };
    *result = fabric;
    return 0;
}

struct fi_provider fastudp_provider = {
    .version = FI_VERSION(1, 0),
    .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
    .name = FI_FASTUDP_NAME,
    .getinfo = fastudp_getinfo,
    .fabric = fabric_open,
};
