/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_notice.h"

#include "ompi/mca/bml/base/base.h"

#include <endian.h>
#include <string.h>

#define NOTICE_BTL_TAG (MCA_BTL_TAG_USR + 0x4d)

/* Big-endian. */
typedef struct wire_notice {
    uint64_t cid_base;
    uint64_t cid_sub;
    uint32_t sender_job;
    uint32_t sender_rank;
    uint32_t tag;
    uint32_t reserved;
    char text[MPI_MAX_ERROR_STRING];
} wire_notice_t;

static coll_dgram_notice_handler_t *handle;

static COLL_DGRAM_RECEIVE_CALLBACK(receive, descriptor)
{
    wire_notice_t wire;
    if (descriptor->des_segment_count != 1 || descriptor->des_segments->seg_len != sizeof(wire)) {
        return;
    }
    memcpy(&wire, descriptor->des_segments->seg_addr.pval, sizeof(wire));
    coll_dgram_notice_t notice = {
        .sender = {.jobid = be32toh(wire.sender_job), .vpid = be32toh(wire.sender_rank)},
        .cid = {be64toh(wire.cid_base), be64toh(wire.cid_sub)},
        .tag = (int32_t)be32toh(wire.tag),
    };
    memcpy(notice.text, wire.text, sizeof(notice.text) - 1);
    if (handle != NULL) {
        handle(&notice);
    }
}

int coll_dgram_notices_open(coll_dgram_notice_handler_t *handler)
{
    handle = handler;
    return mca_bml.bml_register(NOTICE_BTL_TAG, receive, NULL);
}

void coll_dgram_notices_close(void)
{
    handle = NULL;
}

static void sent(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *endpoint,
                 mca_btl_base_descriptor_t *descriptor, int status)
{
    (void)btl;
    (void)endpoint;
    (void)descriptor;
    (void)status;
}

bool coll_dgram_notice_send(const coll_dgram_notice_t *notice, ompi_proc_t *to)
{
    mca_bml_base_endpoint_t *endpoint = mca_bml_base_get_endpoint(to);
    if (endpoint == NULL) {
        return true; /* no BTL reaches it, now or later */
    }
    wire_notice_t wire = {
        .cid_base = htobe64(notice->cid.base),
        .cid_sub = htobe64(notice->cid.sub),
        .sender_job = htobe32(notice->sender.jobid),
        .sender_rank = htobe32(notice->sender.vpid),
        .tag = htobe32((uint32_t)notice->tag),
    };
    memcpy(wire.text, notice->text, sizeof(wire.text));

    mca_bml_base_btl_t *btl = mca_bml_base_btl_array_get_index(&endpoint->btl_eager, 0);
    mca_btl_base_descriptor_t *descriptor = NULL;
    mca_bml_base_alloc(btl, &descriptor, MCA_BTL_NO_ORDER, sizeof(wire),
                       MCA_BTL_DES_FLAGS_PRIORITY | MCA_BTL_DES_FLAGS_BTL_OWNERSHIP);
    if (descriptor == NULL) {
        return false;
    }
    descriptor->des_cbfunc = sent;
    descriptor->des_segments->seg_len = sizeof(wire);
    memcpy(descriptor->des_segments->seg_addr.pval, &wire, sizeof(wire));
    if (mca_bml_base_send(btl, descriptor, NOTICE_BTL_TAG) < 0) {
        mca_bml_base_free(btl, descriptor);
        return false;
    }
    return true;
}
