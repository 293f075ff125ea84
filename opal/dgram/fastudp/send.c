/* SPDX-License-Identifier: BSD-3-Clause */

/* Handing queued sends to the kernel, in as few system calls as it allows. */
#include "opal/dgram/fastudp/shortcut.h"
#include "opal/dgram/util/log.h"

#include <errno.h>
#include <netinet/udp.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BATCH_MESSAGES FI_FASTUDP_TRAIN_PACKETS
/* After this many retries in a row, what is left waits for the next pass. */
#define RETRIES_PER_PASS 16

typedef struct segment_control {
    _Alignas(struct cmsghdr) uint8_t bytes[CMSG_SPACE(sizeof(uint16_t))];
} segment_control_t;

typedef struct batch {
    unsigned count;
    struct mmsghdr message[BATCH_MESSAGES];
    struct iovec iov[BATCH_MESSAGES];
    segment_control_t control[BATCH_MESSAGES];
} batch_t;

static bool is_train(const fastudp_operation_t *send)
{
    return send->length > send->packet_bytes;
}

static void ask_for_segments(struct msghdr *message, segment_control_t *control, uint16_t bytes)
{
    *control = (segment_control_t){0};
    message->msg_control = control->bytes;
    message->msg_controllen = sizeof control->bytes;
    struct cmsghdr *item = CMSG_FIRSTHDR(message);
    item->cmsg_level = IPPROTO_UDP;
    item->cmsg_type = UDP_SEGMENT;
    item->cmsg_len = CMSG_LEN(sizeof bytes);
    memcpy(CMSG_DATA(item), &bytes, sizeof bytes);
}

/* Adds what is left of a send: as one message with offload, or else one for each packet. */
static void add_send(batch_t *batch, const fastudp_endpoint_t *endpoint, fastudp_operation_t *send)
{
    size_t step = endpoint->offload && !send->offload_refused ? send->length : send->packet_bytes;
    size_t offset = send->done;
    do {
        size_t length = send->length - offset < step ? send->length - offset : step;
        unsigned i = batch->count++;
        batch->iov[i] = (struct iovec){send->buffer + offset, length};
        batch->message[i].msg_hdr = (struct msghdr){
            .msg_name = &send->address,
            .msg_namelen = endpoint->address_bytes,
            .msg_iov = &batch->iov[i],
            .msg_iovlen = 1,
        };
        if (length > send->packet_bytes) {
            ask_for_segments(&batch->message[i].msg_hdr, &batch->control[i],
                             (uint16_t)send->packet_bytes);
        }
        offset += length;
    } while (offset < send->length && batch->count < BATCH_MESSAGES);
}

/* Records that the kernel took `bytes` of the oldest send. */
static void advance(fastudp_endpoint_t *endpoint, size_t bytes)
{
    fastudp_operation_t *send = fastudp_operation_of(endpoint->sends.next);
    /* Only now is offload to blame: a bad route or a shrunken MTU would have failed this too. */
    if (send->offload_refused && endpoint->offload) {
        endpoint->offload = false;
        dgram_log(DGRAM_LOG_TROUBLE, "segmentation offload fails toward %s; going on without it",
                  fastudp_address_text(&send->address).chars);
    }
    send->done += bytes;
    send->retried = false;
    if (send->done == send->length) {
        fastudp_complete(endpoint->send_cq, send, 0);
    }
}

/* Returns 0 if the kernel took anything, or else its errno for the oldest send. */
static FASTUDP_OFF_SHORT_PATH int send_batch(fastudp_endpoint_t *endpoint)
{
    batch_t batch;
    batch.count = 0;
    for (dgram_list_t *link = endpoint->sends.next;
         link != &endpoint->sends && batch.count < BATCH_MESSAGES; link = link->next) {
        add_send(&batch, endpoint, fastudp_operation_of(link));
    }
    long sent = syscall(SYS_sendmmsg, endpoint->socket, batch.message, batch.count, 0);
    if (sent < 0) {
        return errno;
    }
    for (unsigned i = 0; i < batch.count && i < sent; i++) {
        advance(endpoint, batch.iov[i].iov_len);
    }
    /* A short count hides its error, which may have been our only notice of an ICMP message. */
    if (sent < batch.count) {
        (void)fastudp_icmp_collect(endpoint);
    }
    return 0;
}

/* The kernel has less to copy and parse for sendto() than for a message header. */
static int send_lone_packet(fastudp_endpoint_t *endpoint, const fastudp_operation_t *send)
{
    if (syscall(SYS_sendto, endpoint->socket, send->buffer, send->length, 0, &send->address,
                endpoint->address_bytes) < 0) {
        return errno;
    }
    advance(endpoint, send->length);
    return 0;
}

/* Whatever goes wrong here is left for the main socket to find again, and to report. */
static int send_by_shortcut(fastudp_endpoint_t *endpoint, const fastudp_operation_t *send)
{
    int socket = endpoint->shortcut.socket;
    long sent = 0;
    if (is_train(send)) {
        segment_control_t control;
        struct msghdr message = {.msg_iov = &(struct iovec){send->buffer, send->length},
                                 .msg_iovlen = 1};
        ask_for_segments(&message, &control, (uint16_t)send->packet_bytes);
        sent = syscall(SYS_sendmsg, socket, &message, 0);
    } else {
        sent = syscall(SYS_sendto, socket, send->buffer, send->length, 0, NULL, 0);
    }
    if (sent >= 0) {
        advance(endpoint, send->length);
        return 0;
    }
    int error = errno;
    if (error != EAGAIN) {
        fastudp_shortcut_shut(endpoint);
    }
    return error;
}

static int send_oldest(fastudp_endpoint_t *endpoint, const fastudp_operation_t *send)
{
    bool whole = !is_train(send) || (endpoint->offload && !send->offload_refused && !send->done);
    if (fastudp_shortcut_note(endpoint, &send->address) && whole) {
        int error = send_by_shortcut(endpoint, send);
        if (error == 0 || error == EAGAIN) {
            return error;
        }
    }
    bool lone = send->link.next == &endpoint->sends && !is_train(send);
    return lone ? send_lone_packet(endpoint, send) : send_batch(endpoint);
}

/* Decides whether a send that has failed deserves another try, and prepares it for one. */
static bool prepare_retry(fastudp_endpoint_t *endpoint, fastudp_operation_t *send, int error)
{
    bool icmp_came = fastudp_icmp_collect(endpoint);
    if (fastudp_icmp_may_cause(error)) {
        /* A full socket has no room to queue an ICMP message, so try twice even with none seen. */
        bool again = icmp_came || !send->retried;
        send->retried = !icmp_came;
        return again;
    }
    if ((error == EIO || error == EINVAL) && is_train(send) && endpoint->offload &&
        !send->offload_refused) {
        send->offload_refused = true;
        return true;
    }
    return error == EINTR;
}

void fastudp_send_queued(fastudp_endpoint_t *endpoint)
{
    int retries = 0;
    while (!dgram_list_empty(&endpoint->sends) && retries < RETRIES_PER_PASS) {
        fastudp_operation_t *send = fastudp_operation_of(endpoint->sends.next);
        int error = send_oldest(endpoint, send);
        if (error == EAGAIN) {
            return;
        }
        if (error == 0) {
            retries = 0;
        } else if (prepare_retry(endpoint, send, error)) {
            retries++;
        } else {
            fastudp_complete(endpoint->send_cq, send, error);
            retries = 0;
        }
    }
}
