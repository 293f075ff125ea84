/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading the socket. recvmmsg() ends on a receive that fails, which a lone datagram should not
 * wait for, so it is used only while reads keep finding data. Long trains are always read singly:
 * the call costs little beside their copy, and one buffer stays in the cache where a batch cannot.
 */
#include "opal/dgram/fastudp/shortcut.h"
#include "opal/dgram/util/units.h"

#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BATCH_MESSAGES 32
#define STREAK_FOR_BATCHES 2
#define LONG_TRAIN_BYTES 32768

typedef struct slot {
    struct iovec iov;
    _Alignas(struct cmsghdr)
        uint8_t control[CMSG_SPACE(sizeof(int)) + CMSG_SPACE(sizeof(struct timespec))];
} slot_t;

static void prepare(struct msghdr *message, slot_t *slot, fastudp_operation_t *receive)
{
    struct fi_fastudp_context *context = receive->context;
    slot->iov = (struct iovec){receive->buffer, receive->length};
    *message = (struct msghdr){
        .msg_name = receive->extended ? &context->source : NULL,
        .msg_namelen = receive->extended ? sizeof context->source : 0,
        .msg_iov = &slot->iov,
        .msg_iovlen = 1,
        .msg_control = slot->control,
        .msg_controllen = sizeof slot->control,
    };
}

static void read_control(struct msghdr *message, struct fi_fastudp_context *context)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item != NULL;
         item = CMSG_NXTHDR(message, item)) {
        if (item->cmsg_level == IPPROTO_UDP && item->cmsg_type == UDP_GRO) {
            int bytes = 0;
            memcpy(&bytes, CMSG_DATA(item), sizeof bytes);
            context->packet_bytes = (size_t)bytes;
        } else if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPNS) {
            struct timespec time;
            memcpy(&time, CMSG_DATA(item), sizeof time);
            context->timestamp = dgram_time_of(time);
        }
    }
}

/* Completes the first posted receive. `length` is the datagram's, even if that did not fit. */
static void finish(fastudp_endpoint_t *endpoint, struct msghdr *message, size_t length)
{
    fastudp_operation_t *receive = fastudp_operation_of(endpoint->receives.next);
    receive->done = length;
    if (receive->extended) {
        struct fi_fastudp_context *context = receive->context;
        context->packet_bytes = length;
        context->timestamp = 0;
        read_control(message, context);
        (void)fastudp_shortcut_note(endpoint, &context->source);
    }
    fastudp_complete(endpoint->receive_cq, receive, length > receive->length ? FI_ETRUNC : 0);
    endpoint->streak = length < LONG_TRAIN_BYTES ? endpoint->streak + 1 : 0;
}

/* Each of these returns 0 if it read anything, or else an errno. */
static int receive_one(fastudp_endpoint_t *endpoint, int socket)
{
    struct msghdr message;
    slot_t slot;
    prepare(&message, &slot, fastudp_operation_of(endpoint->receives.next));
    long length = 0;
    if (endpoint->trains || endpoint->timestamps) {
        length = syscall(SYS_recvmsg, socket, &message, MSG_TRUNC);
    } else {
        message.msg_controllen = 0;
        length = syscall(SYS_recvfrom, socket, slot.iov.iov_base, slot.iov.iov_len, MSG_TRUNC,
                         message.msg_name, &message.msg_namelen);
    }
    if (length < 0) {
        return errno;
    }
    finish(endpoint, &message, (size_t)length);
    return 0;
}

static FASTUDP_OFF_SHORT_PATH int receive_batch(fastudp_endpoint_t *endpoint, int socket,
                                                size_t limit)
{
    struct mmsghdr messages[BATCH_MESSAGES];
    slot_t slots[BATCH_MESSAGES];
    unsigned count = 0;
    for (dgram_list_t *link = endpoint->receives.next;
         link != &endpoint->receives && count < limit && count < BATCH_MESSAGES;
         link = link->next, count++) {
        prepare(&messages[count].msg_hdr, &slots[count], fastudp_operation_of(link));
        messages[count].msg_len = 0;
    }
    long received = syscall(SYS_recvmmsg, socket, messages, count, MSG_TRUNC, NULL);
    if (received < 0) {
        return errno;
    }
    for (unsigned i = 0; i < count && i < received; i++) {
        finish(endpoint, &messages[i].msg_hdr, messages[i].msg_len);
    }
    if (received == 1) {
        endpoint->streak = 0;
    }
    return 0;
}

static int receive_from(fastudp_endpoint_t *endpoint, int socket, size_t limit)
{
    int error = endpoint->streak >= STREAK_FOR_BATCHES ? receive_batch(endpoint, socket, limit)
                                                       : receive_one(endpoint, socket);
    fastudp_shortcut_was_read(endpoint, socket, error);
    endpoint->streak = error == 0 ? endpoint->streak : 0;
    /* The shortcut is shut after an error. If the cause lasts, the main socket will report it. */
    return error == 0 || socket == endpoint->socket ? error : EAGAIN;
}

void fastudp_receive(fastudp_endpoint_t *endpoint, size_t limit)
{
    if (dgram_list_empty(&endpoint->receives)) {
        return;
    }
    int socket = fastudp_shortcut_next_socket(endpoint);
    bool elsewhere =
        socket != (endpoint->shortcut.open ? endpoint->shortcut.socket : endpoint->socket);
    int error = receive_from(endpoint, socket, limit);
    if (error == EAGAIN && elsewhere) {
        error = receive_from(endpoint, fastudp_shortcut_next_socket(endpoint), limit);
    }
    if (error == 0 || error == EAGAIN) {
        return;
    }
    if (error != EINTR && !fastudp_icmp_may_cause(error)) {
        fastudp_complete(endpoint->receive_cq, fastudp_operation_of(endpoint->receives.next),
                         error);
        return;
    }
    /* The error stood in front of any data, and says nothing of this receive. */
    (void)fastudp_icmp_collect(endpoint);
    if (fastudp_icmp_may_cause(receive_one(endpoint, endpoint->socket))) {
        endpoint->icmp_left = true;
    }
}
