/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_frag.h"

#include "opal/class/opal_free_list.h"

#define FRAGS_PER_GROWTH 64

static OBJ_CLASS_INSTANCE(mca_btl_dgram_frag_t, mca_btl_base_descriptor_t, NULL, NULL);

static opal_free_list_t frags;

bool mca_btl_dgram_frags_open(void)
{
    OBJ_CONSTRUCT(&frags, opal_free_list_t);
    return opal_free_list_init(&frags, sizeof(mca_btl_dgram_frag_t), (size_t)opal_cache_line_size,
                               OBJ_CLASS(mca_btl_dgram_frag_t), 0, 0, 0, -1, FRAGS_PER_GROWTH, NULL,
                               0, NULL, NULL, NULL) == OPAL_SUCCESS;
}

void mca_btl_dgram_frags_close(void)
{
    OBJ_DESTRUCT(&frags);
}

mca_btl_dgram_frag_t *mca_btl_dgram_frag_get(size_t size, uint32_t flags)
{
    mca_btl_dgram_frag_t *frag =
        size <= DGRAM_MESSAGE_MAX_BYTES ? (mca_btl_dgram_frag_t *)opal_free_list_get(&frags) : NULL;
    if (frag == NULL) {
        return NULL;
    }
    frag->spill = size > sizeof frag->bytes ? malloc(size) : NULL;
    if (size > sizeof frag->bytes && frag->spill == NULL) {
        mca_btl_dgram_frag_put(frag);
        return NULL;
    }
    frag->segments[0].seg_addr.pval = frag->spill != NULL ? frag->spill : frag->bytes;
    frag->segments[0].seg_len = size;
    frag->base.des_segments = frag->segments;
    frag->base.des_segment_count = 1;
    frag->base.des_cbfunc = NULL;
    frag->base.des_flags = flags;
    frag->base.order = MCA_BTL_NO_ORDER;
    return frag;
}

void mca_btl_dgram_frag_put(mca_btl_dgram_frag_t *frag)
{
    free(frag->spill);
    opal_free_list_return(&frags, &frag->base.super);
}

void mca_btl_dgram_frag_discard(dgram_send_t *send)
{
    mca_btl_dgram_frag_t *frag = DGRAM_CONTAINER(send, mca_btl_dgram_frag_t, send);
    if (frag->base.des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP) {
        mca_btl_dgram_frag_put(frag);
    }
}

int32_t mca_btl_dgram_convert_nothing(opal_convertor_t *convertor, struct iovec *pieces,
                                      uint32_t *piece_count, size_t *bytes)
{
    (void)convertor;
    (void)pieces;
    *piece_count = 0;
    *bytes = 0;
    return 0;
}
