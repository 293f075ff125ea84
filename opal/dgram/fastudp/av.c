/* SPDX-License-Identifier: BSD-3-Clause */

/* Address vectors: a growing table of socket addresses. */
#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/fastudp/unsupported.h"

#include <stdio.h>
#include <stdlib.h>

static fastudp_av_t *av_of(struct fid *fid)
{
    return DGRAM_CONTAINER(fid, fastudp_av_t, fid.fid);
}

static bool make_room(fastudp_av_t *av, size_t more)
{
    if (more <= av->room - av->count) {
        return true;
    }
    size_t room = 2 * av->count + more;
    uint8_t *entries = reallocarray(av->entries, room, av->entry_bytes);
    if (entries == NULL) {
        return false;
    }
    av->entries = entries;
    av->room = room;
    return true;
}

static int av_insert(struct fid_av *fid, const void *addresses, size_t count, fi_addr_t *indices,
                     uint64_t flags, void *context)
{
    (void)context;
    fastudp_av_t *av = av_of(&fid->fid);
    if ((flags & ~FI_MORE) != 0) {
        return -FI_EBADFLAGS;
    }
    if (!make_room(av, count)) {
        return -FI_ENOMEM;
    }
    size_t before = av->count;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bytes = (const uint8_t *)addresses + i * av->entry_bytes;
        union fi_fastudp_address address;
        bool valid = fastudp_address_read(&address, bytes, av->entry_bytes) &&
                     address.any.sa_family == av->family && fastudp_address_port(&address) != 0;
        memcpy(av->entries + av->count * av->entry_bytes, bytes, av->entry_bytes);
        if (indices != NULL) {
            indices[i] = valid ? av->count : FI_ADDR_NOTAVAIL;
        }
        av->count += valid;
    }
    return (int)(av->count - before);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libfabric fixes the signature. */
static int av_remove(struct fid_av *fid, fi_addr_t *indices, size_t count, uint64_t flags)
{
    (void)flags;
    fastudp_av_t *av = av_of(&fid->fid);
    for (size_t i = 0; i < count; i++) {
        union fi_fastudp_address address;
        if (!fastudp_av_get(av, indices[i], &address)) {
            return -FI_EINVAL;
        }
        memset(av->entries + indices[i] * av->entry_bytes, 0, av->entry_bytes);
    }
    return 0;
}

static int av_lookup(struct fid_av *fid, fi_addr_t index, void *address, size_t *length)
{
    const fastudp_av_t *av = av_of(&fid->fid);
    union fi_fastudp_address entry;
    if (!fastudp_av_get(av, index, &entry)) {
        return -FI_EINVAL;
    }
    memcpy(address, &entry, *length < av->entry_bytes ? *length : av->entry_bytes);
    *length = av->entry_bytes;
    return 0;
}

static const char *av_straddr(struct fid_av *fid, const void *bytes, char *buffer, size_t *length)
{
    union fi_fastudp_address address = {0};
    (void)fastudp_address_read(&address, bytes, av_of(&fid->fid)->entry_bytes);
    *length = (size_t)snprintf(buffer, *length, "%s", fastudp_address_text(&address).chars) + 1;
    return buffer;
}

static int av_close(struct fid *fid)
{
    fastudp_av_t *av = av_of(fid);
    if (av->endpoints != 0) {
        return -FI_EBUSY;
    }
    free(av->entries);
    free(av);
    return 0;
}

static struct fi_ops av_fid_ops = FASTUDP_FID_OPS(av_close, no_bind, no_control);

static struct fi_ops_av av_ops = {
    .size = offsetof(struct fi_ops_av, av_set),
    .insert = av_insert,
    .insertsvc = no_av_insertsvc,
    .insertsym = no_av_insertsym,
    .remove = av_remove,
    .lookup = av_lookup,
    .straddr = av_straddr,
};

int fastudp_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
                    void *context)
{
    if (attr->name != NULL || (attr->flags & FI_EVENT) != 0) {
        return -FI_ENOSYS;
    }
    fastudp_av_t *av = calloc(1, sizeof *av);
    if (av == NULL) {
        return -FI_ENOMEM;
    }
    if (attr->type == FI_AV_UNSPEC) {
        attr->type = FI_AV_TABLE;
    }
    av->fid = (struct fid_av){.fid = {FI_CLASS_AV, context, &av_fid_ops}, .ops = &av_ops};
    av->family = DGRAM_CONTAINER(domain, fastudp_domain_t, fid)->family;
    av->entry_bytes = fastudp_address_bytes(av->family);
    *result = &av->fid;
    return 0;
}
