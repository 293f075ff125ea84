/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls that post sends and receives. */
#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/fastudp/unsupported.h"

#define RECEIVE_FLAGS (FI_COMPLETION | FI_MORE | FI_FASTUDP_CONTEXT)
#define SEND_FLAGS (RECEIVE_FLAGS | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE)

static size_t length_of(const struct fi_msg *message)
{
    return message->iov_count == 0 ? 0 : message->msg_iov->iov_len;
}

static int check_post(const fastudp_endpoint_t *endpoint, const dgram_list_t *pool,
                      const struct fi_msg *message, uint64_t unknown_flags)
{
    if (!endpoint->enabled) {
        return -FI_EOPBADSTATE;
    }
    if (unknown_flags != 0) {
        return -FI_EBADFLAGS;
    }
    if (message->iov_count > 1) {
        return -FI_EINVAL;
    }
    return dgram_list_empty(pool) ? -FI_EAGAIN : 0;
}

static fastudp_operation_t *start(dgram_list_t *pool, const struct fi_msg *message,
                                  uint64_t direction, bool extended)
{
    fastudp_operation_t *operation = fastudp_operation_take(pool, FI_MSG | direction);
    operation->context = message->context;
    operation->buffer = message->iov_count == 0 ? NULL : message->msg_iov->iov_base;
    operation->length = length_of(message);
    operation->extended = extended;
    return operation;
}

static int queue_send(fastudp_endpoint_t *endpoint, const struct fi_msg *message, uint64_t flags)
{
    int status = check_post(endpoint, &endpoint->send_pool, message, flags & ~SEND_FLAGS);
    if (status != 0) {
        return status;
    }
    union fi_fastudp_address address;
    if (!fastudp_av_get(endpoint->av, message->addr, &address)) {
        return -FI_EINVAL;
    }
    bool extended = (flags & FI_FASTUDP_CONTEXT) != 0;
    size_t length = length_of(message);
    size_t packet_bytes =
        extended ? ((const struct fi_fastudp_context *)message->context)->packet_bytes : length;
    if (packet_bytes > length) {
        packet_bytes = length;
    }
    if (packet_bytes > endpoint->packet_bytes || length > FI_FASTUDP_TRAIN_BYTES ||
        length > packet_bytes * FI_FASTUDP_TRAIN_PACKETS) {
        return -FI_EMSGSIZE;
    }
    fastudp_operation_t *send = start(&endpoint->send_pool, message, FI_SEND, extended);
    send->packet_bytes = packet_bytes;
    send->address = address;
    dgram_list_append(&endpoint->sends, &send->link);
    return 0;
}

static FASTUDP_SHORT_PATH ssize_t post_sendmsg(struct fid_ep *fid, const struct fi_msg *message,
                                               uint64_t flags)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(&fid->fid);
    int status = queue_send(endpoint, message, flags);
    /* A refusal ends a run of FI_MORE as well. */
    if (status != 0 || (flags & FI_MORE) == 0) {
        fastudp_send_queued(endpoint);
    }
    return status;
}

static ssize_t post_recvmsg(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags)
{
    fastudp_endpoint_t *endpoint = fastudp_endpoint_of(&fid->fid);
    int status = check_post(endpoint, &endpoint->receive_pool, message, flags & ~RECEIVE_FLAGS);
    if (status != 0) {
        return status;
    }
    bool extended = (flags & FI_FASTUDP_CONTEXT) != 0;
    if (endpoint->trains && !extended) {
        return -FI_EBADFLAGS;
    }
    fastudp_operation_t *receive = start(&endpoint->receive_pool, message, FI_RECV, extended);
    dgram_list_insert_after(extended ? &endpoint->receives : endpoint->receives.prev,
                            &receive->link);
    return 0;
}

static ssize_t post_sendv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
                          fi_addr_t destination, void *context)
{
    return post_sendmsg(fid, &(struct fi_msg){iov, desc, count, destination, context, 0}, 0);
}

static ssize_t post_recvv(struct fid_ep *fid, const struct iovec *iov, void **desc, size_t count,
                          fi_addr_t source, void *context)
{
    return post_recvmsg(fid, &(struct fi_msg){iov, desc, count, source, context, 0}, 0);
}

static ssize_t post_send(struct fid_ep *fid, const void *buffer, size_t length, void *desc,
                         fi_addr_t destination, void *context)
{
    return post_sendv(fid, &(struct iovec){(void *)buffer, length}, &desc, 1, destination, context);
}

static ssize_t post_recv(struct fid_ep *fid, void *buffer, size_t length, void *desc,
                         fi_addr_t source, void *context)
{
    return post_recvv(fid, &(struct iovec){buffer, length}, &desc, 1, source, context);
}

struct fi_ops_msg fastudp_message_ops = {
    .size = sizeof fastudp_message_ops,
    .recv = post_recv,
    .recvv = post_recvv,
    .recvmsg = post_recvmsg,
    .send = post_send,
    .sendv = post_sendv,
    .sendmsg = post_sendmsg,
    .inject = no_inject,
    .senddata = no_senddata,
    .injectdata = no_injectdata,
};
