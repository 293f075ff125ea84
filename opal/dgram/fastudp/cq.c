/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion queues. Reading an empty one is what drives its endpoint. */
#include "opal/dgram/fastudp/shortcut.h"
#include "opal/dgram/fastudp/unsupported.h"
#include "opal/dgram/util/libfabric.h"

#include <stdio.h>
#include <stdlib.h>

static fastudp_cq_t *cq_of(struct fid *fid)
{
    return DGRAM_CONTAINER(fid, fastudp_cq_t, fid.fid);
}

static void progress(fastudp_cq_t *cq, size_t limit)
{
    fastudp_endpoint_t *endpoint = cq->endpoint;
    if (endpoint == NULL || !endpoint->enabled) {
        return;
    }
    if (endpoint->icmp_left) {
        (void)fastudp_icmp_collect(endpoint);
    }
    if (!dgram_list_empty(&endpoint->sends)) {
        fastudp_send_queued(endpoint);
    }
    if (cq == endpoint->receive_cq) {
        fastudp_receive(endpoint, limit);
    }
}

static void recycle(fastudp_operation_t *operation)
{
    dgram_list_remove(&operation->link);
    dgram_list_insert_after(operation->pool, &operation->link);
}

/* Each format starts with the members of the one before it. */
static void write_entry(const fastudp_cq_t *cq, const fastudp_operation_t *operation, uint8_t *to)
{
    struct fi_cq_msg_entry entry = {operation->context, operation->flags, operation->done};
    if (cq->entry_bytes < sizeof entry) {
        memcpy(to, &entry, sizeof(struct fi_cq_entry));
        return;
    }
    memcpy(to, &entry, sizeof entry);
    if (cq->entry_bytes > sizeof entry) {
        memset(to + sizeof entry, 0, cq->entry_bytes - sizeof entry);
    }
}

static FASTUDP_SHORT_PATH ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
    fastudp_cq_t *cq = cq_of(&fid->fid);
    if (dgram_list_empty(&cq->completed)) {
        progress(cq, count > 0 ? count : 1);
        if (dgram_list_empty(&cq->completed)) {
            return -FI_EAGAIN;
        }
    }
    size_t written = 0;
    while (written < count && !dgram_list_empty(&cq->completed)) {
        fastudp_operation_t *operation = fastudp_operation_of(cq->completed.next);
        if (operation->error != 0) {
            return written > 0 ? (ssize_t)written : -FI_EAVAIL;
        }
        write_entry(cq, operation, (uint8_t *)entries + written++ * cq->entry_bytes);
        recycle(operation);
    }
    return (ssize_t)written;
}

/* The caller may bring a buffer for err_data, or borrow ours until its next read. */
static void write_error_data(fastudp_cq_t *cq, const fastudp_operation_t *operation,
                             struct fi_cq_err_entry *entry)
{
    size_t length = (operation->flags & FI_FASTUDP_ICMP) != 0 ? cq->endpoint->address_bytes : 0;
    if (entry->err_data_size == 0) {
        entry->err_data = &cq->error_data;
    } else if (entry->err_data_size < length) {
        length = entry->err_data_size;
    }
    memcpy(entry->err_data, &operation->address, length);
    entry->err_data_size = length;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
    (void)flags;
    fastudp_cq_t *cq = cq_of(&fid->fid);
    if (dgram_list_empty(&cq->completed) || fastudp_operation_of(cq->completed.next)->error == 0) {
        return -FI_EAGAIN;
    }
    fastudp_operation_t *operation = fastudp_operation_of(cq->completed.next);
    entry->op_context = operation->context;
    entry->flags = operation->flags;
    entry->len = operation->error == FI_ETRUNC ? operation->length : operation->done;
    entry->olen = operation->done - entry->len;
    entry->buf = NULL;
    entry->data = 0;
    entry->tag = 0;
    entry->err = operation->error;
    entry->prov_errno = operation->provider_error;
    write_error_data(cq, operation, entry);
    recycle(operation);
    return 1;
}

const char *fastudp_strerror(int provider_error, char *buffer, size_t length)
{
    bool icmp = (provider_error & FASTUDP_ICMP_ERRNO) != 0;
    if (buffer == NULL || length == 0) {
        return icmp ? "ICMP error" : dgram_strerror(provider_error);
    }
    if (icmp) {
        (void)snprintf(buffer, length, "ICMP type %d code %d", provider_error >> 8 & UINT8_MAX,
                       provider_error & UINT8_MAX);
    } else {
        (void)snprintf(buffer, length, "%s", dgram_strerror(provider_error));
    }
    return buffer;
}

static const char *cq_strerror(struct fid_cq *fid, int provider_error, const void *data,
                               char *buffer, size_t length)
{
    (void)fid, (void)data;
    return fastudp_strerror(provider_error, buffer, length);
}

/* The socket turns readable for arrivals and ICMP errors only, so all else must be done with. */
int fastudp_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
    (void)fabric;
    for (int i = 0; i < count; i++) {
        if (fids[i]->fclass != FI_CLASS_CQ) {
            continue;
        }
        const fastudp_cq_t *cq = cq_of(fids[i]);
        fastudp_endpoint_t *endpoint = cq->endpoint;
        if (endpoint != NULL) {
            fastudp_shortcut_shut(endpoint);
        }
        if (!dgram_list_empty(&cq->completed) ||
            (endpoint != NULL &&
             (!dgram_list_empty(&endpoint->sends) || endpoint->shortcut.older >= 0))) {
            return -FI_EAGAIN;
        }
    }
    return 0;
}

static int cq_control(struct fid *fid, int command, void *argument)
{
    const fastudp_cq_t *cq = cq_of(fid);
    if (command != FI_GETWAIT) {
        return -FI_ENOSYS;
    }
    if (cq->endpoint == NULL) {
        return -FI_EOPBADSTATE;
    }
    *(int *)argument = cq->endpoint->socket;
    return 0;
}

static int cq_close(struct fid *fid)
{
    return cq_of(fid)->endpoint != NULL ? -FI_EBUSY : fastudp_close_plain(fid);
}

static struct fi_ops cq_fid_ops = FASTUDP_FID_OPS(cq_close, no_bind, cq_control);

static struct fi_ops_cq cq_ops = {
    .size = sizeof cq_ops,
    .read = cq_read,
    .readfrom = no_cq_readfrom,
    .readerr = cq_readerr,
    .sread = no_cq_sread,
    .sreadfrom = no_cq_sreadfrom,
    .signal = no_cq_signal,
    .strerror = cq_strerror,
};

int fastudp_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                    void *context)
{
    static const size_t entry_bytes[] = {
        [FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry),
        [FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
        [FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
        [FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
        [FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
    };
    (void)domain;
    if (attr->format > FI_CQ_FORMAT_TAGGED ||
        (attr->wait_obj != FI_WAIT_NONE && attr->wait_obj != FI_WAIT_FD)) {
        return -FI_ENOSYS;
    }
    fastudp_cq_t *cq = calloc(1, sizeof *cq);
    if (cq == NULL) {
        return -FI_ENOMEM;
    }
    cq->fid = (struct fid_cq){.fid = {FI_CLASS_CQ, context, &cq_fid_ops}, .ops = &cq_ops};
    cq->entry_bytes = entry_bytes[attr->format];
    dgram_list_init(&cq->completed);
    *result = &cq->fid;
    return 0;
}
