/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A channel's data path. Reading the CQ only sorts operations onto lists, and only a poll hands
 * those to the listener, so that credits can be collected at any time, even inside a callback.
 */
#include "opal/dgram/fabric/poison.h"
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/fastudp/address.h"

#include <assert.h>

#define COMPLETIONS_PER_READ 64
#define READS_PER_POLL 32
/* A train this long leaves at once: batching would save little, and cool its buffer. */
#define LONG_TRAIN_BYTES 32768

const dgram_channel_limits_t *dgram_channel_limits(const dgram_channel_t *channel)
{
    return &channel->limits;
}

const dgram_address_t *dgram_channel_address(const dgram_channel_t *channel)
{
    return &channel->address;
}

int dgram_channel_wait_fd(const dgram_channel_t *channel)
{
    return channel->wait_fd;
}

bool dgram_channel_may_sleep(dgram_channel_t *channel)
{
    struct fid *cq = &channel->cq->fid;
    return channel->wait_fd >= 0 && fi_trywait(channel->rail->fabric, &cq, 1) != -FI_EAGAIN;
}

void dgram_channel_want_timestamps(dgram_channel_t *channel)
{
    if (channel->rail->fastudp) {
        (void)fi_setopt(&channel->endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_FASTUDP_TIMESTAMPS,
                        &(bool){true}, sizeof(bool));
    }
}

bool dgram_channel_busy(const dgram_channel_t *channel)
{
    return channel->posted_sends != 0 || channel->unread ||
           !dgram_list_empty(&channel->queued_sends) || !dgram_list_empty(&channel->faults) ||
           !dgram_list_empty(&channel->arrivals) || !dgram_list_empty(&channel->idle_receives);
}

/* Last in, first out, so that the next buffer used is the one that is in the cache. */
static void release(dgram_channel_t *channel, dgram_operation_t *operation)
{
    if (operation->home == &channel->free_sends) {
        ASAN_POISON_MEMORY_REGION(operation->packet, channel->limits.train_bytes);
    }
    dgram_list_remove(&operation->link);
    dgram_list_insert_after(operation->home, &operation->link);
}

static void complete(dgram_channel_t *channel, const struct fi_cq_msg_entry *entry)
{
    dgram_operation_t *operation = entry->op_context;
    if (operation->home == &channel->free_sends) {
        assert(channel->posted_sends > 0);
        channel->posted_sends--;
        release(channel, operation);
        return;
    }
    assert(channel->posted_receives > 0);
    channel->posted_receives--;
    size_t length = entry->len - channel->receive_prefix_bytes;
    operation->length = length <= channel->receive_buffer_bytes ? length : 0;
    dgram_list_append(&channel->arrivals, &operation->link);
}

/* Reads the CQ once. Returns whether another read could find more. */
static inline __attribute__((always_inline)) bool collect(dgram_channel_t *channel)
{
    if (dgram_list_empty(&channel->free_notices)) {
        return false;
    }
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_READ];
    ssize_t count = fi_cq_read(channel->cq, entries, COMPLETIONS_PER_READ);
    if (count == -FI_EAGAIN) {
        return false;
    }
    if (count == -FI_EAVAIL) {
        return dgram_fault_read_entry(channel);
    }
    if (count < 0) {
        dgram_fault_queue_notice(channel, DGRAM_FAULT_CQ_READ, (int)-count);
    }
    for (ssize_t i = 0; i < count; i++) {
        complete(channel, &entries[i]);
    }
    return count > 0;
}

static void collect_sends(dgram_channel_t *channel)
{
    while (channel->posted_sends != 0 && collect(channel)) {
    }
}

static ssize_t post_send(dgram_channel_t *channel, dgram_operation_t *send, uint64_t flags)
{
    size_t prefix = channel->send_prefix_bytes;
    struct fi_msg message = {
        .msg_iov = &(struct iovec){send->packet - prefix, prefix + send->length},
        .desc = &channel->descriptor,
        .iov_count = 1,
        .addr = channel->rail->destinations.fi_addr[send->destination],
        .context = &send->context,
    };
    return fi_sendmsg(channel->endpoint, &message, channel->post_flags | flags);
}

void dgram_channel_flush(dgram_channel_t *channel)
{
    dgram_list_t *queue = &channel->queued_sends;
    if (dgram_list_empty(queue)) {
        return;
    }
    DGRAM_LIST_FOREACH (link, queue) {
        dgram_operation_t *send = dgram_operation_of(link);
        ssize_t result = post_send(channel, send, link->next != queue ? FI_MORE : 0);
        if (result == -FI_EAGAIN) {
            break;
        }
        dgram_list_remove(link);
        if (result == 0) {
            channel->posted_sends++;
        } else {
            dgram_fault_queue(channel, send, (int)-result);
        }
    }
    assert(channel->posted_sends <= channel->lengths.tx);
    collect_sends(channel);
}

uint8_t *dgram_channel_reserve(dgram_channel_t *channel)
{
    if (channel->reserved != NULL) {
        return channel->reserved->packet;
    }
    if (dgram_list_empty(&channel->free_sends)) {
        collect_sends(channel);
        dgram_channel_flush(channel);
        if (dgram_list_empty(&channel->free_sends)) {
            return NULL;
        }
    }
    channel->reserved = dgram_operation_of(channel->free_sends.next);
    dgram_list_remove(&channel->reserved->link);
    ASAN_UNPOISON_MEMORY_REGION(channel->reserved->packet, channel->limits.train_bytes);
    return channel->reserved->packet;
}

void dgram_channel_post(dgram_channel_t *channel, dgram_destination_t destination, size_t length,
                        size_t packet_bytes)
{
    dgram_operation_t *send = channel->reserved;
    assert(send != NULL);
    assert(destination < channel->rail->destinations.count);
    assert(length <= channel->limits.train_bytes);
    assert(length <= packet_bytes * channel->limits.train_packets);
    channel->reserved = NULL;
    send->destination = destination;
    send->length = length;
    send->context.packet_bytes = packet_bytes;
    dgram_list_append(&channel->queued_sends, &send->link);
    if (length >= LONG_TRAIN_BYTES) {
        dgram_channel_flush(channel);
    }
}

int dgram_channel_post_receives(dgram_channel_t *channel)
{
    size_t prefix = channel->receive_prefix_bytes;
    while (!dgram_list_empty(&channel->idle_receives)) {
        /* The one that was used last is posted last, which makes fastudp fill it first. */
        dgram_operation_t *receive = dgram_operation_of(channel->idle_receives.prev);
        struct fi_msg message = {
            .msg_iov =
                &(struct iovec){receive->packet - prefix, prefix + channel->receive_buffer_bytes},
            .desc = &channel->descriptor,
            .iov_count = 1,
            .addr = FI_ADDR_UNSPEC,
            .context = &receive->context,
        };
        int result = (int)fi_recvmsg(channel->endpoint, &message, channel->post_flags);
        if (result == -FI_EAGAIN) {
            return result;
        }
        dgram_list_remove(&receive->link);
        if (result != 0) {
            dgram_fault_queue(channel, receive, -result);
            return result;
        }
        channel->posted_receives++;
    }
    assert(channel->posted_receives <= channel->lengths.rx);
    return 0;
}

static void deliver_arrival(dgram_channel_t *channel, dgram_operation_t *receive,
                            dgram_channel_listener_t *listener)
{
    dgram_arrival_t arrival = {receive->packet, receive->length, receive->length, NULL, 0};
    dgram_address_t source = {.length = channel->address.length};
    if (channel->rail->fastudp) {
        /* The kernel never writes the bytes beyond an IPv4 address, so they are still zero. */
        memcpy(source.bytes, &receive->context.source, sizeof receive->context.source);
        arrival.source = &source;
        arrival.timestamp = receive->context.timestamp;
        if (receive->context.packet_bytes < receive->length) {
            arrival.packet_bytes = receive->context.packet_bytes;
        }
    }
    listener->arrived(listener, &arrival);
    release(channel, receive);
}

static void deliver_fault(dgram_channel_t *channel, dgram_operation_t *operation,
                          dgram_channel_listener_t *listener)
{
    char text[DGRAM_PROVIDER_TEXT_BYTES];
    memcpy(text, operation->provider_text, sizeof text);
    dgram_fault_t fault = operation->fault;
    fault.provider_text = text;
    release(channel, operation);
    listener->faulted(listener, &fault);
}

typedef void deliver_t(dgram_channel_t *channel, dgram_operation_t *operation,
                       dgram_channel_listener_t *listener);

/* What the callbacks add to the list waits for the next call, so that this one ends. */
static inline size_t deliver_all(dgram_channel_t *channel, dgram_list_t *list, deliver_t *deliver,
                                 dgram_channel_listener_t *listener)
{
    size_t count = 0;
    const dgram_list_t *last = list->prev;
    for (bool done = last == list; !done; count++) {
        dgram_list_t *link = list->next;
        done = link == last;
        dgram_list_remove(link);
        deliver(channel, dgram_operation_of(link), listener);
    }
    return count;
}

size_t dgram_channel_poll(dgram_channel_t *channel, dgram_channel_listener_t *listener)
{
    dgram_channel_flush(channel);
    /* Send completions and faults may stand in front of arrivals. */
    bool more = true;
    for (int i = 0; more && i < READS_PER_POLL && dgram_list_empty(&channel->arrivals); i++) {
        (void)deliver_all(channel, &channel->faults, deliver_fault, listener);
        more = collect(channel);
    }
    channel->unread = more && dgram_list_empty(&channel->arrivals);
    (void)deliver_all(channel, &channel->faults, deliver_fault, listener);
    size_t count = deliver_all(channel, &channel->arrivals, deliver_arrival, listener);
    (void)dgram_channel_post_receives(channel);
    return count;
}
