/* SPDX-License-Identifier: BSD-3-Clause */

/* The fake's insides: each of its objects stands in front of one of fastudp's. */
#ifndef FAKE_H
#define FAKE_H

#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/fastudp/unsupported.h"
#include "opal/dgram/util/list.h"
#include "test/fake/script.h"

#define FAKE_OPAQUE_ADDRESS_BYTES 32
/* A client must not take an fi_addr_t for an index. */
#define FAKE_FIRST_FI_ADDR ((fi_addr_t)1 << 40)

typedef struct fake_traits {
    const char *name;
    size_t send_prefix_bytes;
    size_t receive_prefix_bytes;
    bool registration;
    bool opaque;
} fake_traits_t;

typedef union fake_fid {
    struct fid fid;
    struct fid_fabric fabric;
    struct fid_domain domain;
    struct fid_eq eq;
    struct fid_av av;
    struct fid_cq cq;
    struct fid_ep ep;
    struct fid_mr mr;
} fake_fid_t;

typedef struct fake_object {
    fake_fid_t outer;
    fake_fid_t *inner; /* or NULL */
    struct fake_object *parent;
    int children;

    /* A memory region. */
    const uint8_t *start;
    size_t bytes;

    /* An endpoint, which counts as a child of its CQ and of the regions that it has used. */
    struct fake_object *cq;
    struct fake_object *region;
    size_t sends_left;
    size_t receives_left;
    int receives;

    /* A CQ. */
    struct fake_object *endpoint;
    dgram_list_t ready;
    dgram_list_t held;
    bool just_failed;
} fake_object_t;

extern fake_script_t fake_script;

const fake_traits_t *fake_traits(void);
void fake_read_environment(void);
void fake_read_file(void);
/* Whether a scripted thing happens now, which uses up one of its count. */
bool fake_happens(int *count);
int fake_error(void);
/* Whether this call of start-up is the one that fails. */
bool fake_call_fails(const char *name);
void fake_require(bool condition, const char *rule);

/* Each object starts with its fid, whatever its class. */
static inline fake_object_t *fake_object_of(struct fid *fid)
{
    return DGRAM_CONTAINER(fid, fake_object_t, outer.fid);
}

fake_object_t *fake_object_new(size_t class, struct fid *parent, struct fid *inner);
/* Converts between an IPv4 socket address and an opaque one, in either direction. */
void fake_scramble(uint8_t *to, const void *from);
/* Returns a copy of `info` that fastudp understands. */
struct fi_info *fake_inner_info(const struct fi_info *info);

int fake_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                 const struct fi_info *hints, struct fi_info **infos);
int fake_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
                 void *context);
int fake_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                 void *context);
int fake_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                       void *context);
int fake_endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags);
int fake_endpoint_control(struct fid *fid, int command, void *argument);

void fake_cq_add(fake_object_t *cq, const struct fi_cq_err_entry *entry);
void fake_cq_clear(fake_object_t *cq);

#endif
