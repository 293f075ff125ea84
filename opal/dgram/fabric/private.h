/* SPDX-License-Identifier: BSD-3-Clause */

/* What the files of the fabric layer share. */
#ifndef DGRAM_FABRIC_PRIVATE_H
#define DGRAM_FABRIC_PRIVATE_H

#include "opal/dgram/fabric/destinations.h"
#include "opal/dgram/fabric/rail.h"
#include "opal/dgram/fastudp/fi_ext_fastudp.h"
#include "opal/dgram/util/list.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#define DGRAM_PROVIDER_TEXT_BYTES 96

/*
 * A buffer with its libfabric context, or a notice: a place for a fault of no operation. It is on
 * one of its channel's lists, unless the provider has it or it is reserved.
 */
typedef struct dgram_operation {
    struct fi_fastudp_context context; /* starts with the fi_context2 that any provider may use */
    dgram_list_t link;
    dgram_list_t *home; /* where it goes when its work is done */
    uint8_t *packet;    /* the provider's prefix lies before it */
    size_t length;
    dgram_destination_t destination;
    dgram_fault_t fault;
    char provider_text[DGRAM_PROVIDER_TEXT_BYTES];
} dgram_operation_t;

typedef struct dgram_queue_lengths {
    size_t tx;
    size_t rx;
    size_t cq;
} dgram_queue_lengths_t;

struct dgram_channel {
    struct fid_ep *endpoint;
    struct fid_cq *cq;
    dgram_rail_t *rail;
    void *descriptor;    /* of `region` */
    uint64_t post_flags; /* for every send and receive */
    size_t send_prefix_bytes;
    size_t receive_prefix_bytes;
    size_t receive_buffer_bytes;

    dgram_operation_t *reserved;
    dgram_list_t free_sends; /* with `reserved`, the credits */
    dgram_list_t queued_sends;
    size_t posted_sends;
    dgram_list_t idle_receives;
    size_t posted_receives;
    dgram_list_t arrivals;
    dgram_list_t free_notices;
    dgram_list_t faults;
    bool unread; /* the last poll stopped before the CQ was empty */

    dgram_channel_kind_t kind;
    dgram_channel_limits_t limits;
    dgram_queue_lengths_t lengths; /* as asked for, whatever was granted */
    dgram_address_t address;
    int wait_fd;
    char name[DGRAM_INTERFACE_NAME_BYTES + sizeof "rail 99 (), priority channel"];

    dgram_operation_t *operations;
    uint8_t *buffers;
    size_t buffers_bytes;
    struct fid_mr *region;
};

struct dgram_rail {
    dgram_destinations_t destinations;
    dgram_channel_t channel[DGRAM_CHANNEL_KINDS];
    dgram_rail_traits_t traits;
    size_t number;
    size_t packet_bytes;
    bool fastudp;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_eq *eq;
    struct fid_domain *domain;
    struct fid_av *av;
};

/* An address that could become a rail. */
typedef struct dgram_candidate {
    const struct fi_info *info;
    dgram_rail_traits_t traits;
    size_t packet_bytes;
    unsigned distance;
} dgram_candidate_t;

/* The state of one dgram_rails_open(). The functions that take it return false on failure. */
typedef struct dgram_setup {
    const struct dgram_libfabric *library; /* NULL with the built-in provider */
    const dgram_fabric_config_t *config;
    const char *provider;
    bool fastudp;
    dgram_open_status_t status;
    bool address_unusable; /* the failure concerns only the address that was tried */
    dgram_text_t *why;
} dgram_setup_t;

/* Both record a failure and return false. `result` is a negative libfabric or errno value. */
#define dgram_setup_refuse(setup, outcome, ...) \
    (dgram_text_add((setup)->why, __VA_ARGS__), (setup)->status = (outcome), false)
bool dgram_setup_fail(dgram_setup_t *setup, const char *place, const char *call, int result);

static inline bool dgram_setup_check(dgram_setup_t *setup, const char *place, const char *call,
                                     int result)
{
    if (result != 0) {
        (void)dgram_setup_fail(setup, place, call, result);
    }
    return result == 0;
}

static inline dgram_operation_t *dgram_operation_of(dgram_list_t *link)
{
    return DGRAM_CONTAINER(link, dgram_operation_t, link);
}

/* settings.c */
bool dgram_settings_check(dgram_setup_t *setup);
/* The lengths to ask for, given the provider's offer. */
bool dgram_settings_lengths(dgram_setup_t *setup, dgram_channel_t *channel);
bool dgram_settings_check_granted(dgram_setup_t *setup, const dgram_channel_t *channel,
                                  const dgram_queue_lengths_t *granted);

/* query.c */
bool dgram_provider_query(dgram_setup_t *setup, struct fi_info **infos);
int dgram_provider_open_fabric(const dgram_setup_t *setup, struct fi_info *info,
                               struct fid_fabric **fabric);

/* rail.c. Closing is right after a failed open as well. */
bool dgram_rail_open(dgram_setup_t *setup, const dgram_candidate_t *candidate, dgram_rail_t *rail);
void dgram_rail_close(dgram_rail_t *rail);

/* channel_open.c */
bool dgram_channel_open(dgram_setup_t *setup, dgram_rail_t *rail, dgram_channel_kind_t kind);
void dgram_channel_close(dgram_channel_t *channel);

/* limits.c */
bool dgram_channel_find_limits(dgram_setup_t *setup, dgram_channel_t *channel);

/* buffers.c */
bool dgram_buffers_create(dgram_setup_t *setup, dgram_channel_t *channel);
void dgram_buffers_destroy(dgram_channel_t *channel);

/* channel.c. Posts every idle receive, so it may be called at any time. Returns the last result. */
int dgram_channel_post_receives(dgram_channel_t *channel);

/* faults.c. Each queues a fault for the next poll; the last two need a free notice. */
void dgram_fault_queue(dgram_channel_t *channel, dgram_operation_t *operation, int error);
void dgram_fault_queue_notice(dgram_channel_t *channel, dgram_fault_origin_t origin, int error);
bool dgram_fault_read_entry(dgram_channel_t *channel);

#endif
