/* SPDX-License-Identifier: BSD-3-Clause */

/* The send module: ob1's calls on their way down, and the transport's events on their way up. */
#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"
#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_frag.h"
#include "opal/mca/btl/dgram/btl_dgram_verdict.h"

#include "opal/runtime/opal_progress.h"

#include <stdatomic.h>

/* Above tcp, below the RDMA transports and shared memory. */
#define EXCLUSIVITY (MCA_BTL_EXCLUSIVITY_LOW + 500)

/* A rendezvous costs a round trip, which is more than a copy of this much. */
#define EAGER_BYTES (256 * DGRAM_KIB + 128)

/* With ob1's header and ours, a fragment just fills a receive buffer that stays in the cache. */
#define FRAGMENT_BYTES (256 * DGRAM_KIB - 64)

static int add_procs(mca_btl_base_module_t *module, size_t count, opal_proc_t **procs,
                     mca_btl_dgram_endpoint_t **endpoints, opal_bitmap_t *reachable)
{
    (void)module;
    bool in_use = mca_btl_dgram_job_uses_dgram();
    mca_btl_dgram_verdict_start();
    for (size_t i = 0; i < count; i++) {
        bool wanted = in_use && procs[i] != opal_proc_local_get();
        endpoints[i] = wanted ? mca_btl_dgram_endpoint_for_proc(procs[i]) : NULL;
        if (endpoints[i] != NULL && reachable != NULL) {
            (void)opal_bitmap_set_bit(reachable, (int)i);
        }
    }
    return OPAL_SUCCESS;
}

/* Endpoints live until the component closes, where what is still unacknowledged is drained. */
static int del_procs(mca_btl_base_module_t *module, size_t count, opal_proc_t **procs,
                     mca_btl_dgram_endpoint_t **endpoints)
{
    (void)module;
    (void)count;
    (void)procs;
    (void)endpoints;
    return OPAL_SUCCESS;
}

static int finalize(mca_btl_base_module_t *module)
{
    (void)module;
    return OPAL_SUCCESS;
}

static mca_btl_base_descriptor_t *alloc(mca_btl_base_module_t *module,
                                        mca_btl_dgram_endpoint_t *endpoint, uint8_t order,
                                        size_t size, uint32_t flags)
{
    (void)module;
    (void)endpoint;
    (void)order;
    mca_btl_dgram_frag_t *frag = mca_btl_dgram_frag_get(size, flags);
    return frag != NULL ? &frag->base : NULL;
}

static int free_descriptor(mca_btl_base_module_t *module, mca_btl_base_descriptor_t *descriptor)
{
    (void)module;
    mca_btl_dgram_frag_put((mca_btl_dgram_frag_t *)descriptor);
    return OPAL_SUCCESS;
}

static mca_btl_base_descriptor_t *prepare_src(mca_btl_base_module_t *module,
                                              mca_btl_dgram_endpoint_t *endpoint,
                                              opal_convertor_t *convertor, uint8_t order,
                                              size_t reserve, size_t *size, uint32_t flags)
{
    if (OPAL_UNLIKELY(mca_btl_dgram_convertor_is_detached(convertor))) {
        return alloc(module, endpoint, order, reserve, flags | MCA_BTL_DGRAM_WITHHELD);
    }
    bool packed = opal_convertor_need_buffers(convertor);
    *size = dgram_min(*size, packed ? module->btl_eager_limit : DGRAM_MESSAGE_MAX_BYTES - reserve);
    mca_btl_dgram_frag_t *frag = mca_btl_dgram_frag_get(reserve + (packed ? *size : 0), flags);
    if (frag == NULL) {
        return NULL;
    }
    /* Given no buffer, the convertor points at the user's. */
    uint8_t *ours = frag->segments[0].seg_addr.pval;
    struct iovec piece = {.iov_base = packed ? ours + reserve : NULL, .iov_len = *size};
    uint32_t pieces = 1;
    if (opal_convertor_pack(convertor, &piece, &pieces, size) < 0) {
        mca_btl_dgram_frag_put(frag);
        return NULL;
    }
    if (packed) {
        frag->segments[0].seg_len = reserve + *size;
    } else {
        frag->segments[1] = (mca_btl_base_segment_t){{.pval = piece.iov_base}, *size};
        frag->base.des_segment_count = 2;
    }
    return &frag->base;
}

static int send_descriptor(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                           mca_btl_base_descriptor_t *descriptor, mca_btl_base_tag_t tag)
{
    (void)module;
    mca_btl_dgram_frag_t *frag = (mca_btl_dgram_frag_t *)descriptor;
    /* ob1 hears no more of it, and so stops after a few. */
    if (OPAL_UNLIKELY(descriptor->des_flags & MCA_BTL_DGRAM_WITHHELD)) {
        mca_btl_dgram_frag_discard(&frag->send);
        return OPAL_SUCCESS;
    }
    const mca_btl_base_segment_t *last = &frag->segments[descriptor->des_segment_count - 1];
    dgram_outgoing_t message = {.tag = tag,
                                .head = frag->segments[0].seg_addr.pval,
                                .head_bytes =
                                    last != frag->segments ? frag->segments[0].seg_len : 0,
                                .body = last->seg_addr.pval,
                                .body_bytes = last->seg_len};
    frag->endpoint = endpoint;
    bool may_finish = !(descriptor->des_flags & MCA_BTL_DES_SEND_ALWAYS_CALLBACK);
    if (!dgram_transport_send(mca_btl_dgram_transport, endpoint->peer, &message, &frag->send,
                              may_finish)) {
        return OPAL_SUCCESS;
    }
    mca_btl_dgram_frag_discard(&frag->send);
    return 1;
}

static int send_inline(mca_btl_base_module_t *module, mca_btl_dgram_endpoint_t *endpoint,
                       opal_convertor_t *convertor, void *header, size_t header_size,
                       size_t payload_size, uint8_t order, uint32_t flags, mca_btl_base_tag_t tag,
                       mca_btl_base_descriptor_t **descriptor)
{
    if (payload_size == 0 || !opal_convertor_need_buffers(convertor)) {
        void *payload = NULL;
        if (payload_size > 0) {
            opal_convertor_get_current_pointer(convertor, &payload);
        }
        dgram_outgoing_t message = {tag, header, header_size, payload, payload_size};
        if (dgram_transport_send_now(mca_btl_dgram_transport, endpoint->peer, &message)) {
            return OPAL_SUCCESS;
        }
    }
    if (descriptor != NULL) {
        *descriptor = alloc(module, endpoint, order, header_size + payload_size, flags);
    }
    return OPAL_ERR_RESOURCE_BUSY;
}

static void on_received(dgram_message_t *message)
{
    if (message->tag >= MCA_BTL_TAG_MAX ||
        mca_btl_base_active_message_trigger[message->tag].cbfunc == NULL) {
        return;
    }
    mca_btl_dgram_endpoint_t *endpoint = mca_btl_dgram_endpoint_of(message->peer);
    /* An emulated one-sided operation is answered through it, even if its origin spoke first. */
    if (MCA_BTL_DGRAM_OSC_EMULATES && endpoint == NULL) {
        endpoint = mca_btl_dgram_endpoint_for_peer(message->peer);
    }
    mca_btl_base_segment_t segment = {{.pval = message->bytes}, message->length};
    mca_btl_dgram_dispatch(&mca_btl_dgram_module, endpoint, message->tag, &segment);
}

static void on_finished(dgram_send_t *send)
{
    mca_btl_dgram_frag_t *frag = DGRAM_CONTAINER(send, mca_btl_dgram_frag_t, send);
    bool ours = frag->base.des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP;
    /* ob1 aborts on a descriptor that failed. A loss reaches the request by another way. */
    if (!send->dropped && frag->base.des_cbfunc != NULL) {
        frag->base.des_cbfunc(&mca_btl_dgram_module, frag->endpoint, &frag->base, OPAL_SUCCESS);
    }
    if (ours) {
        mca_btl_dgram_frag_put(frag);
    }
}

int mca_btl_dgram_progress(void)
{
    static const dgram_handler_t handler = {on_received, on_finished, mca_btl_dgram_verdict_lost,
                                            mca_btl_dgram_verdict_tick};
    /* Open MPI polls a BTL only now and then until it sends through it, which some never do. */
    static atomic_bool promoted;
    if (!atomic_load_explicit(&promoted, memory_order_relaxed) &&
        !atomic_exchange(&promoted, true)) {
        (void)opal_progress_register(mca_btl_dgram_progress);
    }
    return dgram_transport_progress(mca_btl_dgram_transport, &handler);
}

mca_btl_base_module_t mca_btl_dgram_module = {
    .btl_component = &mca_btl_dgram_component,
    .btl_eager_limit = EAGER_BYTES,
    /* A whole fragment keeps the link busy while the receive is being matched. */
    .btl_rndv_eager_limit = FRAGMENT_BYTES,
    .btl_max_send_size = FRAGMENT_BYTES,
    .btl_exclusivity = EXCLUSIVITY,
    .btl_flags = MCA_BTL_FLAGS_SEND | MCA_BTL_FLAGS_SEND_INPLACE,
    .btl_add_procs = add_procs,
    .btl_del_procs = del_procs,
    .btl_finalize = finalize,
    .btl_alloc = alloc,
    .btl_free = free_descriptor,
    .btl_prepare_src = prepare_src,
    .btl_send = send_descriptor,
    .btl_sendi = send_inline,
    .btl_dump = mca_btl_base_dump,
};
