/* SPDX-License-Identifier: BSD-3-Clause */

/* The fake's entry point, fabric, domain, address vector and memory regions. */
#include "test/fake/fake.h"

#include "opal/dgram/fastudp/provider.h"
#include "opal/dgram/util/libfabric.h"

#include <stdlib.h>

static int close_object(struct fid *fid)
{
    fake_object_t *object = fake_object_of(fid);
    fake_require(object->children == 0, "an object is closed after those that use it");
    if (object->inner != NULL) {
        fake_require(fi_close(&object->inner->fid) == 0, "an object in use stays open");
    }
    if (fid->fclass == FI_CLASS_CQ) {
        fake_cq_clear(object);
    }
    fake_object_t *used[] = {object->parent, object->cq, object->region};
    for (size_t i = 0; i < 3; i++) {
        if (used[i] != NULL) {
            used[i]->children--;
        }
    }
    fake_script.posted_receives -= object->receives;
    fake_script.open_objects--;
    free(object);
    return 0;
}

fake_object_t *fake_object_new(size_t class, struct fid *parent, struct fid *inner)
{
    static struct fi_ops plain_ops = FASTUDP_FID_OPS(close_object, no_bind, no_control);
    static struct fi_ops endpoint_ops =
        FASTUDP_FID_OPS(close_object, fake_endpoint_bind, fake_endpoint_control);
    fake_object_t *object = calloc(1, sizeof *object);
    if (object == NULL) {
        abort();
    }
    object->outer.fid =
        (struct fid){class, NULL, class == FI_CLASS_EP ? &endpoint_ops : &plain_ops};
    object->inner = (fake_fid_t *)inner;
    if (parent != NULL) {
        object->parent = fake_object_of(parent);
        object->parent->children++;
    }
    fake_script.open_objects++;
    return object;
}

static int av_insert(struct fid_av *av, const void *address, size_t count, fi_addr_t *index,
                     uint64_t flags, void *context)
{
    fake_require(count == 1, "the fake takes one address at a time");
    uint8_t plain[sizeof(struct sockaddr_in)];
    if (fake_traits()->opaque) {
        fake_scramble(plain, address);
        address = plain;
    }
    int result =
        fi_av_insert(&fake_object_of(&av->fid)->inner->av, address, 1, index, flags, context);
    *index += FAKE_FIRST_FI_ADDR;
    return result;
}

static int av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
                   void *context)
{
    static struct fi_ops_av ops = {.size = sizeof ops, .insert = av_insert};
    struct fid_av *inner = NULL;
    if (fake_call_fails("fi_av_open") ||
        fi_av_open(&fake_object_of(&domain->fid)->inner->domain, attr, &inner, context) != 0) {
        return -fake_error();
    }
    *result = &fake_object_new(FI_CLASS_AV, &domain->fid, &inner->fid)->outer.av;
    (*result)->ops = &ops;
    return 0;
}

static int register_region(struct fid *domain, const void *start, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                           void *context)
{
    (void)offset, (void)key, (void)flags, (void)context;
    if (fake_call_fails("fi_mr_reg")) {
        return -fake_error();
    }
    fake_require(access == (FI_SEND | FI_RECV), "buffers are registered for local use only");
    fake_object_t *region = fake_object_new(FI_CLASS_MR, domain, NULL);
    region->start = start;
    region->bytes = bytes;
    region->outer.mr.mem_desc = region;
    *result = &region->outer.mr;
    return 0;
}

static int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    static struct fi_ops_mr region_ops = {.size = sizeof region_ops, .reg = register_region};
    static struct fi_ops_domain ops = {
        .size = sizeof ops,
        .av_open = av_open,
        .cq_open = fake_cq_open,
        .endpoint = fake_endpoint_open,
    };
    if (fake_call_fails("fi_domain")) {
        return -fake_error();
    }
    struct fi_info *inner_info = fake_inner_info(info);
    struct fid_domain *inner = NULL;
    int status =
        fi_domain(&fake_object_of(&fabric->fid)->inner->fabric, inner_info, &inner, context);
    fi_freeinfo(inner_info);
    if (status == 0) {
        *result = &fake_object_new(FI_CLASS_DOMAIN, &fabric->fid, &inner->fid)->outer.domain;
        (*result)->ops = &ops;
        (*result)->mr = &region_ops;
    }
    return status;
}

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **result, void *context)
{
    static struct fi_ops_fabric ops = {
        .size = sizeof ops,
        .domain = domain_open,
        .eq_open = fake_eq_open,
    };
    struct fid_fabric *inner = NULL;
    if (fake_call_fails("fi_fabric") || fastudp_provider.fabric(attr, &inner, context) != 0) {
        return -fake_error();
    }
    *result = &fake_object_new(FI_CLASS_FABRIC, NULL, &inner->fid)->outer.fabric;
    (*result)->ops = &ops;
    return 0;
}

FI_EXT_INI;

FI_EXT_INI
{
    (void)dgram_libfabric_load();
    static struct fi_provider provider = {
        .version = FI_VERSION(1, 0),
        .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
        .name = "fake",
        .getinfo = fake_getinfo,
        .fabric = fabric_open,
    };
    fake_read_environment();
    return &provider;
}
