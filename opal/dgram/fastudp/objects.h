/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * fastudp's objects. An operation is on one list at a time: its pool, then the endpoint's sends or
 * receives, then a CQ, which therefore cannot overflow. Nothing locks: FI_THREAD_DOMAIN.
 *
 * The data path calls the kernel through syscall(), since libc's wrappers are cancellation points
 * and pay for that on each call once a process has a second thread.
 */
#ifndef FASTUDP_OBJECTS_H
#define FASTUDP_OBJECTS_H

#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/util/list.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

/*
 * Each stack frame that a system call returns through costs several nanoseconds, so a lone packet's
 * path is inlined into one function, and the batches with their large frames stay out of it.
 */
#define FASTUDP_SHORT_PATH __attribute__((flatten))
#define FASTUDP_OFF_SHORT_PATH __attribute__((noinline))

#define FASTUDP_QUEUE_DEFAULT 1024
#define FASTUDP_QUEUE_MAX 65536

/* A prov_errno is an errno, or this bit with an ICMP type and code in the two bytes below it. */
#define FASTUDP_ICMP_ERRNO 0x10000

typedef struct fastudp_operation {
    dgram_list_t link;
    dgram_list_t *pool;
    void *context;
    uint64_t flags; /* of its completion */
    uint8_t *buffer;
    size_t length;
    size_t done;         /* bytes sent so far, or the whole size of what arrived */
    size_t packet_bytes; /* of a send */
    int error;
    int provider_error;
    bool extended; /* posted with FI_FASTUDP_CONTEXT */
    bool retried;
    bool offload_refused;
    union fi_fastudp_address address;
} fastudp_operation_t;

typedef struct fastudp_av {
    struct fid_av fid;
    sa_family_t family;
    size_t endpoints;
    size_t count;
    size_t room;
    size_t entry_bytes; /* of an address of this family */
    uint8_t *entries;   /* all zeros once removed */
} fastudp_av_t;

typedef struct fastudp_cq {
    struct fid_cq fid;
    struct fastudp_endpoint *endpoint; /* a CQ serves one, whose socket is its wait object */
    dgram_list_t completed;
    size_t entry_bytes;
    union fi_fastudp_address error_data;
} fastudp_cq_t;

/* See shortcut.h. */
typedef struct fastudp_shortcut {
    int socket; /* -1 until it is first needed */
    int older;  /* a socket to empty first, since the partner's packets went there before; or -1 */
    bool open;
    unsigned streak; /* packets in a row to or from `partner` */
    unsigned reads;
    unsigned empty_reads;
    union fi_fastudp_address partner;
} fastudp_shortcut_t;

typedef struct fastudp_endpoint {
    struct fid_ep fid;
    int socket;
    fastudp_shortcut_t shortcut;
    union fi_fastudp_address address;
    socklen_t address_bytes;
    size_t packet_bytes;
    size_t socket_buffer_bytes; /* as asked for */
    bool enabled;
    bool offload;    /* UDP_SEGMENT works */
    bool trains;     /* FI_OPT_FASTUDP_TRAINS */
    bool timestamps; /* FI_OPT_FASTUDP_TIMESTAMPS */
    bool icmp_left;  /* the socket's error queue may not be empty */
    unsigned streak; /* reads in a row that suggest a backlog */
    fastudp_av_t *av;
    fastudp_cq_t *send_cq;
    fastudp_cq_t *receive_cq;
    dgram_list_t sends;
    dgram_list_t receives;
    dgram_list_t send_pool;
    dgram_list_t receive_pool;
    dgram_list_t icmp_pool;
    fastudp_operation_t operations[];
} fastudp_endpoint_t;

typedef struct fastudp_domain {
    struct fid_domain fid;
    sa_family_t family;
} fastudp_domain_t;

static inline fastudp_endpoint_t *fastudp_endpoint_of(struct fid *fid)
{
    return DGRAM_CONTAINER(fid, fastudp_endpoint_t, fid.fid);
}

static inline fastudp_operation_t *fastudp_operation_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, fastudp_operation_t, link);
}

/* Takes a clean operation from a pool that is not empty. */
static inline fastudp_operation_t *fastudp_operation_take(dgram_list_t *pool, uint64_t flags)
{
    fastudp_operation_t *operation = fastudp_operation_of(pool->next);
    dgram_list_remove(&operation->link);
    operation->flags = flags;
    operation->done = 0;
    operation->retried = false;
    operation->offload_refused = false;
    return operation;
}

/* `error` is 0 or an errno. */
static inline void fastudp_complete(fastudp_cq_t *cq, fastudp_operation_t *operation, int error)
{
    operation->error = error;
    operation->provider_error = error;
    dgram_list_remove(&operation->link);
    dgram_list_append(&cq->completed, &operation->link);
}

int fastudp_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **infos);
int fastudp_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                        void *context);
int fastudp_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **result,
                    void *context);
int fastudp_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
                    void *context);
int fastudp_endpoint_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **result,
                          void *context);

/* Closes an object that is one allocation and holds nothing else. */
int fastudp_close_plain(struct fid *fid);
int fastudp_trywait(struct fid_fabric *fabric, struct fid **fids, int count);
const char *fastudp_strerror(int provider_error, char *buffer, size_t length);

/* False if the index names no address. */
static inline bool fastudp_av_get(const fastudp_av_t *av, fi_addr_t index,
                                  union fi_fastudp_address *address)
{
    return index < av->count &&
           fastudp_address_read(address, av->entries + index * av->entry_bytes, av->entry_bytes);
}

extern struct fi_ops_msg fastudp_message_ops;

/* Hands the kernel as many of the queued sends as it will take. */
void fastudp_send_queued(fastudp_endpoint_t *endpoint);
/* Completes at most `limit` receives. */
void fastudp_receive(fastudp_endpoint_t *endpoint, size_t limit);

int fastudp_socket_open(fastudp_endpoint_t *endpoint, const union fi_fastudp_address *address);
/* Another socket with the endpoint's address and options, connected to `partner`; or -1. */
int fastudp_socket_twin(const fastudp_endpoint_t *endpoint,
                        const union fi_fastudp_address *partner);
void fastudp_socket_close_twin(fastudp_endpoint_t *endpoint);
int fastudp_getopt(fid_t fid, int level, int name, void *value, size_t *length);
int fastudp_setopt(fid_t fid, int level, int name, const void *value, size_t length);

/* Whether a call may have failed with `error` only because an ICMP message had come. */
bool fastudp_icmp_may_cause(int error);
/* Moves the socket's error queue to the transmit CQ. Returns whether it held any ICMP message. */
bool fastudp_icmp_collect(fastudp_endpoint_t *endpoint);

#endif
