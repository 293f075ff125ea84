/* SPDX-License-Identifier: BSD-3-Clause */

/* An endpoint's life: opening, binding, naming and closing. */
#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/fastudp/unsupported.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* ICMP errors beyond this many unread ones are dropped, as the network may drop them too. */
#define ICMP_ENTRIES 16

static int bind_cq(fastudp_endpoint_t *endpoint, fastudp_cq_t *cq, uint64_t flags)
{
    bool sends = (flags & FI_TRANSMIT) != 0;
    bool receives = (flags & FI_RECV) != 0;
    if (flags == 0 || (flags & ~(FI_TRANSMIT | FI_RECV)) != 0) {
        return -FI_EBADFLAGS;
    }
    if ((cq->endpoint != NULL && cq->endpoint != endpoint) ||
        (sends && endpoint->send_cq != NULL) || (receives && endpoint->receive_cq != NULL)) {
        return -FI_EINVAL;
    }
    cq->endpoint = endpoint;
    if (sends) {
        endpoint->send_cq = cq;
    }
    if (receives) {
        endpoint->receive_cq = cq;
    }
    return 0;
}

static int bind_av(fastudp_endpoint_t *endpoint, fastudp_av_t *av)
{
    if (endpoint->av != NULL || fastudp_address_bytes(av->family) != endpoint->address_bytes) {
        return -FI_EINVAL;
    }
    endpoint->av = av;
    av->endpoints++;
    return 0;
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    switch (other->fclass) {
    case FI_CLASS_CQ:
        return bind_cq(endpoint, DGRAM_CONTAINER(other, fastudp_cq_t, fid.fid), flags);
    case FI_CLASS_AV:
        return bind_av(endpoint, DGRAM_CONTAINER(other, fastudp_av_t, fid.fid));
    case FI_CLASS_EQ:
        return 0;
    default:
        return -FI_EINVAL;
    }
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
    (void)argument;
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    if (command != FI_ENABLE) {
        return -FI_ENOSYS;
    }
    if (endpoint->send_cq == NULL || endpoint->receive_cq == NULL) {
        return -FI_ENOCQ;
    }
    if (endpoint->av == NULL) {
        return -FI_ENOAV;
    }
    endpoint->enabled = true;
    return 0;
}

static void unbind_cq(fastudp_cq_t *cq)
{
    if (cq != NULL) {
        cq->endpoint = NULL;
        dgram_list_init(&cq->completed);
    }
}

static int endpoint_close(struct fid *fid)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    unbind_cq(endpoint->send_cq);
    unbind_cq(endpoint->receive_cq);
    if (endpoint->av != NULL) {
        endpoint->av->endpoints--;
    }
    fastudp_socket_close_twin(endpoint);
    close(endpoint->socket);
    free(endpoint);
    return 0;
}

static ssize_t endpoint_cancel(fid_t fid, void *context)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    DGRAM_LIST_FOREACH (link, &endpoint->receives) {
        if (fastudp_operation_of(link)->context == context) {
            fastudp_complete(endpoint->receive_cq, fastudp_operation_of(link), FI_ECANCELED);
            break;
        }
    }
    return 0;
}

static int endpoint_getname(fid_t fid, void *address, size_t *length)
{
    const fastudp_endpoint_t *endpoint = fastudp_endpoint_of(fid);
    socklen_t needed = endpoint->address_bytes;
    bool fits = *length >= needed;
    *length = needed;
    if (!fits) {
        return -FI_ETOOSMALL;
    }
    return getsockname(endpoint->socket, (struct sockaddr *)address, &needed) == 0 ? 0 : -errno;
}

static struct fi_ops endpoint_fid_ops =
    FASTUDP_FID_OPS(endpoint_close, endpoint_bind, endpoint_control);

static struct fi_ops_ep endpoint_ops = {
    .size = sizeof endpoint_ops,
    .cancel = endpoint_cancel,
    .getopt = fastudp_getopt,
    .setopt = fastudp_setopt,
    .tx_ctx = no_tx_ctx,
    .rx_ctx = no_rx_ctx,
    .rx_size_left = no_size_left,
    .tx_size_left = no_size_left,
};

static struct fi_ops_cm connection_ops = {
    .size = sizeof connection_ops,
    .setname = no_setname,
    .getname = endpoint_getname,
    .getpeer = no_getpeer,
    .connect = no_connect,
    .listen = no_listen,
    .accept = no_accept,
    .reject = no_reject,
    .shutdown = no_shutdown,
    .join = no_join,
};

static void fill_pool(dgram_list_t *pool, fastudp_operation_t *operations, size_t count)
{
    dgram_list_init(pool);
    for (size_t i = 0; i < count; i++) {
        operations[i].pool = pool;
        dgram_list_append(pool, &operations[i].link);
    }
}

int fastudp_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                          void *context)
{
    (void)domain;
    union fi_fastudp_address source;
    size_t sends = info->tx_attr->size != 0 ? info->tx_attr->size : FASTUDP_QUEUE_DEFAULT;
    size_t receives = info->rx_attr->size != 0 ? info->rx_attr->size : FASTUDP_QUEUE_DEFAULT;
    if (!fastudp_address_read(&source, info->src_addr, info->src_addrlen) ||
        sends > FASTUDP_QUEUE_MAX || receives > FASTUDP_QUEUE_MAX) {
        return -FI_EINVAL;
    }
    fastudp_endpoint_t *endpoint = calloc(1, sizeof *endpoint + (sends + receives + ICMP_ENTRIES) *
                                                                    sizeof(fastudp_operation_t));
    if (endpoint == NULL) {
        return -FI_ENOMEM;
    }
    int status = fastudp_socket_open(endpoint, &source);
    if (status != 0) {
        free(endpoint);
        return status;
    }
    endpoint->fid = (struct fid_ep){
        .fid = {FI_CLASS_EP, context, &endpoint_fid_ops},
        .ops = &endpoint_ops,
        .cm = &connection_ops,
        .msg = &fastudp_message_ops,
    };
    endpoint->packet_bytes = info->ep_attr->max_msg_size;
    dgram_list_init(&endpoint->sends);
    dgram_list_init(&endpoint->receives);
    fill_pool(&endpoint->send_pool, endpoint->operations, sends);
    fill_pool(&endpoint->receive_pool, endpoint->operations + sends, receives);
    fill_pool(&endpoint->icmp_pool, endpoint->operations + sends + receives, ICMP_ENTRIES);
    *result = &endpoint->fid;
    return 0;
}
