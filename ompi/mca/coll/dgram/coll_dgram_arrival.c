/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi/mca/coll/dgram/coll_dgram_arrival.h"

#include "ompi/mca/coll/dgram/coll_dgram_comm.h"

#define FIRST_PML_TAG (MCA_BTL_TAG_PML + 1)
#define PML_TAGS_END MCA_BTL_TAG_OSC_RDMA

static mca_btl_base_module_recv_cb_fn_t stock_callbacks[PML_TAGS_END];
static _Atomic uint32_t arrivals;

void coll_dgram_arrivals_stir(void)
{
    if (opal_using_threads()) {
        arrivals++;
    } else {
        atomic_store_explicit(&arrivals, arrivals + 1, memory_order_relaxed);
    }
}

static COLL_DGRAM_RECEIVE_CALLBACK(count_arrival, descriptor)
{
    COLL_DGRAM_PASS_ON(stock_callbacks, descriptor);
    coll_dgram_arrivals_stir();
}

static void start_counting(void)
{
    coll_dgram_lock();
    for (int tag = PML_TAGS_END - 1; tag >= FIRST_PML_TAG; tag--) {
        mca_btl_active_message_callback_t *trigger = &mca_btl_base_active_message_trigger[tag];
        if (trigger->cbfunc != NULL && trigger->cbfunc != count_arrival) {
            stock_callbacks[tag] = trigger->cbfunc;
            atomic_thread_fence(memory_order_release);
            trigger->cbfunc = count_arrival;
        }
    }
    coll_dgram_unlock();
}

uint32_t coll_dgram_arrivals(void)
{
    if (mca_btl_base_active_message_trigger[FIRST_PML_TAG].cbfunc != count_arrival) {
        start_counting();
    }
    return arrivals;
}
