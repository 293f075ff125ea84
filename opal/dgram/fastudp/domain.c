/* SPDX-License-Identifier: BSD-3-Clause */

/* Domains. The kernel copies every byte, so registering memory is allowed but does nothing. */
#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/fastudp/unsupported.h"

#include <stdlib.h>

static struct fi_ops region_fid_ops = FASTUDP_FID_OPS(fastudp_close_plain, no_bind, no_control);

static int register_region(struct fid *domain, const void *buffer, size_t length, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    (void)domain, (void)buffer, (void)length, (void)access, (void)offset, (void)flags;
    struct fid_mr *region = malloc(sizeof *region);
    if (region == NULL) {
        return -FI_ENOMEM;
    }
    *region = (struct fid_mr){.fid = {FI_CLASS_MR, context, &region_fid_ops}, .key = key};
    *result = region;
    return 0;
}

static struct fi_ops_mr region_ops = {
    .size = sizeof region_ops,
    .reg = register_region,
    .regv = no_mr_regv,
    .regattr = no_mr_regattr,
};

static struct fi_ops_domain domain_ops = {
    .size = offsetof(struct fi_ops_domain, query_atomic),
    .av_open = fastudp_av_open,
    .cq_open = fastudp_cq_open,
    .endpoint = fastudp_endpoint_open,
    .scalable_ep = no_scalable_ep,
    .cntr_open = no_cntr_open,
    .poll_open = no_poll_open,
    .stx_ctx = no_stx_ctx,
    .srx_ctx = no_srx_ctx,
};

static struct fi_ops domain_fid_ops = FASTUDP_FID_OPS(fastudp_close_plain, no_bind, no_control);

int fastudp_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                        void *context)
{
    (void)fabric;
    union fi_fastudp_address source;
    if (!fastudp_address_read(&source, info->src_addr, info->src_addrlen)) {
        return -FI_EINVAL;
    }
    fastudp_domain_t *domain = malloc(sizeof *domain);
    if (domain == NULL) {
        return -FI_ENOMEM;
    }
    domain->fid = (struct fid_domain){
        .fid = {FI_CLASS_DOMAIN, context, &domain_fid_ops},
        .ops = &domain_ops,
        .mr = &region_ops,
    };
    domain->family = source.any.sa_family;
    *result = &domain->fid;
    return 0;
}
