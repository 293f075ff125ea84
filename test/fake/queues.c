/* SPDX-License-Identifier: BSD-3-Clause */

/* The fake's CQ and EQ. */
#include "test/fake/fake.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct completion {
    dgram_list_t link;
    struct fi_cq_err_entry entry;
} completion_t;

void fake_cq_add(fake_object_t *cq, const struct fi_cq_err_entry *entry)
{
    completion_t *completion = malloc(sizeof *completion);
    if (completion == NULL) {
        abort();
    }
    completion->entry = *entry;
    dgram_list_append((entry->flags & FI_SEND) != 0 ? &cq->held : &cq->ready, &completion->link);
}

void fake_cq_clear(fake_object_t *cq)
{
    dgram_list_move_all(&cq->ready, &cq->held);
    DGRAM_LIST_FOREACH (link, &cq->ready) {
        free(DGRAM_CONTAINER(link, completion_t, link));
    }
}

static const struct fi_cq_err_entry *peek(const fake_object_t *cq)
{
    return dgram_list_empty(&cq->ready)
               ? NULL
               : &DGRAM_CONTAINER(cq->ready.next, completion_t, link)->entry;
}

static struct fi_cq_err_entry take(fake_object_t *cq)
{
    completion_t *completion = DGRAM_CONTAINER(cq->ready.next, completion_t, link);
    struct fi_cq_err_entry entry = completion->entry;
    cq->ready.next = completion->link.next;
    cq->ready.next->prev = &cq->ready;
    free(completion);
    if ((entry.flags & FI_SEND) != 0) {
        cq->endpoint->sends_left++;
    } else if (entry.op_context != NULL) {
        cq->endpoint->receives_left++;
        cq->endpoint->receives--;
        fake_script.posted_receives--;
    }
    return entry;
}

static void read_inner(fake_object_t *cq)
{
    for (;;) {
        struct fi_cq_err_entry entry = {0};
        ssize_t result = fi_cq_read(&cq->inner->cq, &entry, 1);
        if (result == -FI_EAVAIL) {
            result = fi_cq_readerr(&cq->inner->cq, &entry, 0);
        }
        if (result != 1) {
            return;
        }
        if ((entry.flags & FI_RECV) != 0) {
            entry.len += fake_traits()->receive_prefix_bytes;
            if (fake_happens(&fake_script.receive_errors)) {
                entry.err = fake_error();
            }
        }
        fake_cq_add(cq, &entry);
    }
}

static void progress(fake_object_t *cq)
{
    read_inner(cq);
    if (fake_script.hold_sends == 0) {
        dgram_list_move_all(&cq->ready, &cq->held);
    }
    if (peek(cq) == NULL) {
        cq->just_failed = !cq->just_failed && fake_happens(&fake_script.cq_errors);
        if (cq->just_failed) {
            fake_cq_add(cq, &(struct fi_cq_err_entry){.err = fake_error()});
        }
    }
}

static ssize_t cq_read(struct fid_cq *fid, void *entries, size_t count)
{
    fake_object_t *cq = fake_object_of(&fid->fid);
    fake_read_file();
    if (fake_happens(&fake_script.read_failures)) {
        return -fake_error();
    }
    progress(cq);
    size_t written = 0;
    while (written < count && peek(cq) != NULL && peek(cq)->err == 0) {
        struct fi_cq_err_entry entry = take(cq);
        ((struct fi_cq_msg_entry *)entries)[written++] =
            (struct fi_cq_msg_entry){entry.op_context, entry.flags, entry.len};
    }
    if (written > 0) {
        return (ssize_t)written;
    }
    return peek(cq) != NULL ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags)
{
    (void)flags;
    fake_object_t *cq = fake_object_of(&fid->fid);
    fake_require(entry->err_data_size == 0, "an error entry is zeroed before it is read");
    if (fake_happens(&fake_script.readerr_failures)) {
        return -fake_error();
    }
    if (peek(cq) == NULL || peek(cq)->err == 0) {
        return -FI_EAGAIN;
    }
    *entry = take(cq);
    entry->prov_errno = FAKE_PROVIDER_ERROR;
    return 1;
}

static const char *cq_strerror(struct fid_cq *cq, int error, const void *data, char *buffer,
                               size_t length)
{
    (void)cq, (void)data;
    (void)snprintf(buffer, length, "%s", error == FAKE_PROVIDER_ERROR ? FAKE_PROVIDER_TEXT : "?");
    return buffer;
}

int fake_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                 void *context)
{
    static struct fi_ops_cq ops = {
        .size = sizeof ops,
        .read = cq_read,
        .readerr = cq_readerr,
        .strerror = cq_strerror,
    };
    fake_require(attr->format == FI_CQ_FORMAT_MSG, "the fake has only one CQ format");
    struct fi_cq_attr inner_attr = {.format = FI_CQ_FORMAT_TAGGED};
    struct fid_domain *inner_domain = &fake_object_of(&domain->fid)->inner->domain;
    struct fid_cq *inner = NULL;
    if (fake_call_fails("fi_cq_open") ||
        fi_cq_open(inner_domain, &inner_attr, &inner, context) != 0) {
        return -fake_error();
    }
    fake_script.cq_sizes[0] = fake_script.cq_sizes[1];
    fake_script.cq_sizes[1] = attr->size;
    if (fake_script.cq_size != 0) {
        attr->size = (size_t)fake_script.cq_size;
    }
    fake_object_t *cq = fake_object_new(FI_CLASS_CQ, &domain->fid, &inner->fid);
    cq->outer.cq.ops = &ops;
    dgram_list_init(&cq->ready);
    dgram_list_init(&cq->held);
    *result = &cq->outer.cq;
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libfabric fixes the signature. */
static ssize_t eq_read(struct fid_eq *fid, uint32_t *event, void *buffer, size_t length,
                       uint64_t flags)
{
    (void)event, (void)buffer, (void)length, (void)flags;
    fake_object_t *eq = fake_object_of(&fid->fid);
    fake_read_file();
    if (fake_happens(&fake_script.eq_read_failures)) {
        return -fake_error();
    }
    eq->just_failed = !eq->just_failed && fake_happens(&fake_script.eq_errors);
    return eq->just_failed ? -FI_EAVAIL : -FI_EAGAIN;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
    (void)flags;
    if (!fake_object_of(&fid->fid)->just_failed) {
        return -FI_EAGAIN;
    }
    *entry = (struct fi_eq_err_entry){.err = fake_error(), .prov_errno = FAKE_PROVIDER_ERROR};
    return sizeof *entry;
}

static const char *eq_strerror(struct fid_eq *eq, int error, const void *data, char *buffer,
                               size_t length)
{
    (void)eq;
    return cq_strerror(NULL, error, data, buffer, length);
}

int fake_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
                 void *context)
{
    static struct fi_ops_eq ops = {
        .size = sizeof ops,
        .read = eq_read,
        .readerr = eq_readerr,
        .strerror = eq_strerror,
    };
    (void)attr, (void)context;
    if (fake_call_fails("fi_eq_open")) {
        return -fake_error();
    }
    *result = &fake_object_new(FI_CLASS_EQ, &fabric->fid, NULL)->outer.eq;
    (*result)->ops = &ops;
    return 0;
}
