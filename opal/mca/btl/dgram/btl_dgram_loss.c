/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"
#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_frag.h"
#include "opal/mca/btl/dgram/btl_dgram_verdict.h"

#include "opal/dgram/transport/diagnosis.h"
#include "opal/dgram/transport/one_sided.h"

#include <assert.h>

static_assert(MCA_BTL_DGRAM_TICK_MS == DGRAM_TICK / DGRAM_MS,
              "the listener's tick is the transport's");

static const mca_btl_dgram_listener_t *_Atomic listener;
static void (*at_start)(void);

bool mca_btl_dgram_in_use(void)
{
    return mca_btl_dgram_transport != NULL && mca_btl_dgram_job_uses_dgram();
}

void mca_btl_dgram_call_at_start(void (*function)(void))
{
    at_start = function;
}

void mca_btl_dgram_verdict_start(void)
{
    if (at_start != NULL && listener == NULL) {
        at_start();
    }
}

void mca_btl_dgram_listen(const mca_btl_dgram_listener_t *new_listener)
{
    listener = new_listener;
}

void mca_btl_dgram_await(mca_btl_dgram_endpoint_t *endpoint, bool may_finalize)
{
    dgram_transport_await(mca_btl_dgram_transport, endpoint->peer, may_finalize);
}

void mca_btl_dgram_detach_send(mca_btl_dgram_endpoint_t *endpoint, opal_convertor_t *convertor)
{
    mca_btl_dgram_convertor_detach(convertor);
    dgram_transport_copy_queued(mca_btl_dgram_transport, endpoint->peer);
}

void mca_btl_dgram_detach_receive(opal_convertor_t *convertor)
{
    mca_btl_dgram_convertor_detach(convertor);
}

bool mca_btl_dgram_is_send_module(const mca_btl_base_module_t *module)
{
    return module == &mca_btl_dgram_module;
}

static void show_loss(const dgram_peer_t *peer, bool at_close)
{
    const mca_btl_dgram_endpoint_t *endpoint = mca_btl_dgram_endpoint_of(peer);
    const char *label = endpoint != NULL ? endpoint->label : "another rank";
    dgram_diagnosis_t diagnosis = {0};
    dgram_diagnose(mca_btl_dgram_transport, peer, &diagnosis);
    int rank = (int)OPAL_PROC_MY_NAME.vpid;
    if (at_close) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "lost at finalize", true, rank,
                       opal_process_info.nodename, label, diagnosis.cause.chars,
                       diagnosis.details.chars);
    } else if (peer->state == DGRAM_PEER_UNREACHABLE) {
        opal_show_help(MCA_BTL_DGRAM_HELP, "no path", true, rank, opal_process_info.nodename, label,
                       diagnosis.cause.chars, diagnosis.details.chars);
    } else {
        opal_show_help(MCA_BTL_DGRAM_HELP, "peer lost", true, rank, opal_process_info.nodename,
                       label, diagnosis.cause.chars, diagnosis.details.chars);
    }
}

static _Noreturn void abort_over(const dgram_peer_t *peer)
{
    show_loss(peer, false);
    mca_btl_dgram_end_children();
    mca_btl_dgram_stop_job();
}

void mca_btl_dgram_abort(const mca_btl_dgram_loss_t *loss)
{
    const mca_btl_dgram_endpoint_t *endpoint =
        DGRAM_CONTAINER(loss, mca_btl_dgram_endpoint_t, loss);
    abort_over(endpoint->peer);
}

static bool record_loss(mca_btl_dgram_endpoint_t *endpoint)
{
    dgram_diagnosis_t diagnosis = {0};
    dgram_diagnose(mca_btl_dgram_transport, endpoint->peer, &diagnosis);
    dgram_text_t summary = {0};
    dgram_text_add(&summary, "dgram lost %s: %s", endpoint->label, diagnosis.cause.chars);
    dgram_log(DGRAM_LOG_TROUBLE, "%s\n%s", summary.chars, diagnosis.details.chars);
    endpoint->loss.summary = strdup(summary.chars);
    return endpoint->loss.summary != NULL;
}

/* A window cannot return an error: osc/rdma would hang, or take it for success. */
void mca_btl_dgram_verdict_lost(dgram_peer_t *peer)
{
    const mca_btl_dgram_listener_t *current = listener;
    mca_btl_dgram_endpoint_t *endpoint = mca_btl_dgram_endpoint_for_peer(peer);
    if (endpoint == NULL || !record_loss(endpoint) || current == NULL ||
        dgram_transport_depends_on(mca_btl_dgram_transport, peer)) {
        abort_over(peer);
    }
    current->lost(&endpoint->loss);
}

/* No call is left that could fail. */
void mca_btl_dgram_verdict_lost_at_close(dgram_peer_t *peer)
{
    show_loss(peer, true);
}

void mca_btl_dgram_verdict_tick(void)
{
    const mca_btl_dgram_listener_t *current = listener;
    if (current != NULL) {
        current->tick();
    }
}
