/* SPDX-License-Identifier: BSD-3-Clause */

/* The fake's endpoint. It writes over all that a provider may: contexts and prefixes. */
#include "test/fake/fake.h"

#define SCRIBBLE 0xdb
#define SOCKET_BUFFER_BYTES ((size_t)4 << 20)

/* Checks a post against the rules, and returns its buffer without the prefix. */
static struct iovec accept_post(fake_object_t *endpoint, const struct fi_msg *message,
                                size_t prefix_bytes, uint64_t flags)
{
    uint8_t *start = message->msg_iov->iov_base;
    size_t bytes = message->msg_iov->iov_len;
    fake_require((flags & ~(FI_COMPLETION | FI_MORE)) == 0, "only standard flags are used");
    fake_require(message->iov_count == 1 && bytes >= prefix_bytes, "a buffer holds the prefix");
    if (fake_traits()->registration) {
        fake_object_t *region = message->desc[0];
        fake_require(region != NULL && start >= region->start &&
                         start + bytes <= region->start + region->bytes,
                     "a buffer lies in the region of its descriptor");
        if (region != NULL && endpoint->region == NULL) {
            endpoint->region = region;
            region->children++;
        }
    }
    memset(start, SCRIBBLE, prefix_bytes);
    memset(message->context, SCRIBBLE, sizeof(struct fi_context2));
    return (struct iovec){start + prefix_bytes, bytes - prefix_bytes};
}

static ssize_t post_send(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags)
{
    fake_object_t *endpoint = fake_object_of(&fid->fid);
    fake_read_file();
    if (fake_happens(&fake_script.send_refusals)) {
        return -fake_error();
    }
    fake_require(endpoint->sends_left > 0, "no send is posted without a credit");
    struct iovec packet = accept_post(endpoint, message, fake_traits()->send_prefix_bytes, flags);
    ssize_t result = 0;
    if (fake_happens(&fake_script.send_errors)) {
        fake_cq_add(endpoint->cq, &(struct fi_cq_err_entry){.op_context = message->context,
                                                            .flags = FI_MSG | FI_SEND,
                                                            .err = fake_error()});
    } else {
        result = fi_sendv(&endpoint->inner->ep, &packet, NULL, 1,
                          message->addr - FAKE_FIRST_FI_ADDR, message->context);
    }
    if (result == 0) {
        endpoint->sends_left--;
        fake_script.posted_sends++;
        fake_script.sends_with_more += (flags & FI_MORE) != 0;
    }
    return result;
}

static ssize_t post_receive(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags)
{
    fake_object_t *endpoint = fake_object_of(&fid->fid);
    if (fake_call_fails("fi_recvmsg") || fake_happens(&fake_script.receive_refusals)) {
        return -fake_error();
    }
    fake_require(endpoint->receives_left > 0, "no more receives are posted than were asked for");
    struct iovec packet =
        accept_post(endpoint, message, fake_traits()->receive_prefix_bytes, flags);
    endpoint->receives_left--;
    endpoint->receives++;
    fake_script.posted_receives++;
    return fi_recvv(&endpoint->inner->ep, &packet, NULL, 1, FI_ADDR_UNSPEC, message->context);
}

static int get_name(fid_t fid, void *address, size_t *length)
{
    if (fake_call_fails("fi_getname")) {
        return -fake_error();
    }
    size_t room = *length;
    int result = fi_getname(&fake_object_of(fid)->inner->fid, address, length);
    if (result == 0 && fake_traits()->opaque) {
        fake_require(room >= FAKE_OPAQUE_ADDRESS_BYTES, "a name has room");
        fake_scramble(address, address);
        memset((uint8_t *)address + *length, SCRIBBLE, FAKE_OPAQUE_ADDRESS_BYTES - *length);
        *length = FAKE_OPAQUE_ADDRESS_BYTES;
    }
    return result;
}

int fake_endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
    if (fake_call_fails("fi_ep_bind")) {
        return -fake_error();
    }
    fake_object_t *endpoint = fake_object_of(fid);
    fake_object_t *object = fake_object_of(other);
    if (other->fclass == FI_CLASS_CQ) {
        endpoint->cq = object;
        object->endpoint = endpoint;
        object->children++;
    }
    return object->inner == NULL ? 0 : fi_ep_bind(&endpoint->inner->ep, &object->inner->fid, flags);
}

int fake_endpoint_control(struct fid *fid, int command, void *argument)
{
    if (fake_call_fails("fi_enable")) {
        return -fake_error();
    }
    return fi_control(&fake_object_of(fid)->inner->fid, command, argument);
}

int fake_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                       void *context)
{
    static struct fi_ops_cm connection_ops = {.size = sizeof connection_ops, .getname = get_name};
    static struct fi_ops_msg message_ops = {
        .size = sizeof message_ops,
        .sendmsg = post_send,
        .recvmsg = post_receive,
    };
    if (fake_call_fails("fi_endpoint")) {
        return -fake_error();
    }
    if (fake_script.endpoint_rx_size != 0) {
        info->rx_attr->size = (size_t)fake_script.endpoint_rx_size;
    }
    struct fi_info *inner_info = fake_inner_info(info);
    struct fid_ep *inner = NULL;
    int status =
        fi_endpoint(&fake_object_of(&domain->fid)->inner->domain, inner_info, &inner, context);
    fi_freeinfo(inner_info);
    if (status != 0) {
        return status;
    }
    /* A card fills posted buffers while its client computes. Here the socket stands in for them. */
    size_t bytes = SOCKET_BUFFER_BYTES;
    (void)fi_setopt(&inner->fid, FI_OPT_ENDPOINT, FI_OPT_FASTUDP_SOCKET_BUFFER, &bytes,
                    sizeof bytes);
    fake_object_t *endpoint = fake_object_new(FI_CLASS_EP, &domain->fid, &inner->fid);
    endpoint->outer.ep.cm = &connection_ops;
    endpoint->outer.ep.msg = &message_ops;
    endpoint->sends_left = info->tx_attr->size;
    endpoint->receives_left = info->rx_attr->size;
    *result = &endpoint->outer.ep;
    return 0;
}
