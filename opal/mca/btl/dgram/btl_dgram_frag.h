/* SPDX-License-Identifier: BSD-3-Clause */

/* Send descriptors. */
#ifndef MCA_BTL_DGRAM_FRAG_H
#define MCA_BTL_DGRAM_FRAG_H

#include "opal/mca/btl/dgram/btl_dgram.h"

#include "opal/datatype/opal_convertor.h"

/* Room for any header, and for what ob1 sends inline. */
#define MCA_BTL_DGRAM_INLINE_BYTES 320

/* Among a descriptor's flags: it stands for a piece of a detached send, and is never sent. */
#define MCA_BTL_DGRAM_WITHHELD (UINT32_C(1) << 31)

typedef struct mca_btl_dgram_frag_t {
    mca_btl_base_descriptor_t base;
    mca_btl_base_segment_t segments[2]; /* ours, and then perhaps the user's buffer */
    struct mca_btl_base_endpoint_t *endpoint;
    dgram_send_t send;
    uint8_t *spill; /* the first segment, if it is too large for `bytes` */
    _Alignas(8) uint8_t bytes[MCA_BTL_DGRAM_INLINE_BYTES];
} mca_btl_dgram_frag_t;

/* Close is needed even if open fails. */
bool mca_btl_dgram_frags_open(void);
void mca_btl_dgram_frags_close(void);

/* A descriptor with one segment of `size` bytes, or NULL. */
mca_btl_dgram_frag_t *mca_btl_dgram_frag_get(size_t size, uint32_t flags);
void mca_btl_dgram_frag_put(mca_btl_dgram_frag_t *frag);

/* Puts a descriptor that has been sent back, with no callback, if it is ours to put back. */
void mca_btl_dgram_frag_discard(dgram_send_t *send);

/* A convertor's way of packing and unpacking once it is detached from the user's buffer. */
int32_t mca_btl_dgram_convert_nothing(opal_convertor_t *convertor, struct iovec *pieces,
                                      uint32_t *piece_count, size_t *bytes);

static inline void mca_btl_dgram_convertor_detach(opal_convertor_t *convertor)
{
    convertor->flags &= ~(uint32_t)CONVERTOR_NO_OP;
    convertor->fAdvance = mca_btl_dgram_convert_nothing;
}

static inline bool mca_btl_dgram_convertor_is_detached(const opal_convertor_t *convertor)
{
    return !(convertor->flags & CONVERTOR_NO_OP) &&
           convertor->fAdvance == mca_btl_dgram_convert_nothing;
}

#endif
