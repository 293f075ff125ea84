/* SPDX-License-Identifier: BSD-3-Clause */

/* fi_getinfo(): one answer for each address of each interface that is up, loopback last. */
#include "opal/dgram/fastudp/interfaces.h"
#include "opal/dgram/fastudp/objects.h"
#include "opal/dgram/util/libfabric.h"

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#define COMMUNICATION (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define CAPABILITIES (FI_MSG | FI_SEND | FI_RECV | COMMUNICATION)

/*
 * libfabric's layered providers ask with flags of their own, and get no answer. Otherwise merely
 * installing fastudp would add a reliable provider, which Open MPI's pml/cm could pick.
 */
#define PUBLIC_FLAGS (FI_SOURCE | FI_NUMERICHOST | FI_PROV_ATTR_ONLY)

/* An address that the caller left open has the family AF_UNSPEC. */
typedef struct request {
    uint32_t version;
    const struct fi_info *hints;
    union fi_fastudp_address source;
    union fi_fastudp_address destination;
    bool any_source_ip;
} request_t;

static bool endpoint_suits(const struct fi_ep_attr *attr)
{
    return attr == NULL || ((attr->type == FI_EP_UNSPEC || attr->type == FI_EP_DGRAM) &&
                            (attr->protocol == FI_PROTO_UNSPEC || attr->protocol == FI_PROTO_UDP) &&
                            attr->tx_ctx_cnt <= 1 && attr->rx_ctx_cnt <= 1);
}

static bool domain_suits(const struct fi_domain_attr *attr)
{
    return attr == NULL ||
           ((attr->threading == FI_THREAD_UNSPEC || attr->threading == FI_THREAD_DOMAIN) &&
            attr->data_progress != FI_PROGRESS_AUTO && attr->cq_data_size == 0);
}

static bool queues_suit(const struct fi_tx_attr *tx, const struct fi_rx_attr *rx)
{
    return (tx == NULL || (tx->size <= FASTUDP_QUEUE_MAX && tx->iov_limit <= 1 &&
                           tx->inject_size == 0 && tx->msg_order == 0)) &&
           (rx == NULL ||
            (rx->size <= FASTUDP_QUEUE_MAX && rx->iov_limit <= 1 && rx->msg_order == 0));
}

static bool hints_suit(const struct fi_info *hints)
{
    return (hints->caps & ~CAPABILITIES) == 0 && endpoint_suits(hints->ep_attr) &&
           domain_suits(hints->domain_attr) && queues_suit(hints->tx_attr, hints->rx_attr) &&
           (hints->fabric_attr == NULL || hints->fabric_attr->name == NULL ||
            strcmp(hints->fabric_attr->name, FI_FASTUDP_NAME) == 0);
}

static uint32_t format_of(sa_family_t family)
{
    return family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
}

static bool resolve(const char *node, const char *service, uint64_t flags, uint32_t format,
                    union fi_fastudp_address *address)
{
    struct addrinfo wanted = {
        .ai_socktype = SOCK_DGRAM,
        .ai_flags = ((flags & FI_SOURCE) != 0 ? AI_PASSIVE : 0) |
                    ((flags & FI_NUMERICHOST) != 0 ? AI_NUMERICHOST : 0),
    };
    if (format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6) {
        wanted.ai_family = format == FI_SOCKADDR_IN ? AF_INET : AF_INET6;
    }
    struct addrinfo *found = NULL;
    if (getaddrinfo(node, service, &wanted, &found) != 0) {
        return false;
    }
    bool valid = fastudp_address_read(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return valid;
}

/* Connecting a UDP socket sends nothing, but makes the kernel pick the route. */
static bool find_source(const union fi_fastudp_address *destination,
                        union fi_fastudp_address *source)
{
    int probe = socket(destination->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) {
        return false;
    }
    socklen_t length = fastudp_address_bytes(destination->any.sa_family);
    bool found = connect(probe, &destination->any, length) == 0 &&
                 getsockname(probe, &source->any, &length) == 0;
    close(probe);
    fastudp_address_set_port(source, 0);
    return found;
}

static bool read_addresses(request_t *request, const char *node, const char *service,
                           uint64_t flags)
{
    const struct fi_info *hints = request->hints;
    if ((hints->src_addr != NULL &&
         !fastudp_address_read(&request->source, hints->src_addr, hints->src_addrlen)) ||
        (hints->dest_addr != NULL &&
         !fastudp_address_read(&request->destination, hints->dest_addr, hints->dest_addrlen))) {
        return false;
    }
    if ((node != NULL || service != NULL) &&
        !resolve(node, service, flags, hints->addr_format,
                 (flags & FI_SOURCE) != 0 ? &request->source : &request->destination)) {
        return false;
    }
    if (request->source.any.sa_family == AF_UNSPEC &&
        request->destination.any.sa_family != AF_UNSPEC) {
        return find_source(&request->destination, &request->source);
    }
    union fi_fastudp_address wildcard = {.v6.sin6_family = request->source.any.sa_family};
    request->any_source_ip = fastudp_address_same_ip(&request->source, &wildcard);
    return true;
}

static bool interface_suits(const request_t *request, const fastudp_interface_t *interface)
{
    const struct fi_info *hints = request->hints;
    sa_family_t family = interface->address.any.sa_family;
    sa_family_t destination_family = request->destination.any.sa_family;
    return interface->up &&
           (request->any_source_ip
                ? !fastudp_address_link_local(&interface->address)
                : fastudp_address_same_ip(&request->source, &interface->address)) &&
           (destination_family == AF_UNSPEC || destination_family == family) &&
           (hints->addr_format == FI_FORMAT_UNSPEC || hints->addr_format == FI_SOCKADDR ||
            hints->addr_format == format_of(family)) &&
           (hints->ep_attr == NULL || hints->ep_attr->max_msg_size <= interface->packet_bytes) &&
           (hints->domain_attr == NULL || hints->domain_attr->name == NULL ||
            strcmp(hints->domain_attr->name, interface->name) == 0);
}

static size_t queue_length(size_t asked)
{
    return asked > FASTUDP_QUEUE_DEFAULT ? asked : FASTUDP_QUEUE_DEFAULT;
}

static struct fi_domain_attr describe_domain(const struct fi_domain_attr *asked, char *name)
{
    return (struct fi_domain_attr){
        .name = name,
        .threading = FI_THREAD_DOMAIN,
        .control_progress = FI_PROGRESS_AUTO,
        .data_progress = FI_PROGRESS_MANUAL,
        .resource_mgmt = FI_RM_ENABLED,
        .av_type = asked != NULL ? asked->av_type : FI_AV_UNSPEC,
        .cq_cnt = UINT16_MAX,
        .ep_cnt = UINT16_MAX,
        .tx_ctx_cnt = UINT16_MAX,
        .rx_ctx_cnt = UINT16_MAX,
        .max_ep_tx_ctx = 1,
        .max_ep_rx_ctx = 1,
        .mr_iov_limit = 1,
        .caps = COMMUNICATION,
        .max_err_data = sizeof(union fi_fastudp_address),
    };
}

static struct fi_info *describe(const request_t *request, fastudp_interface_t *interface)
{
    const struct fi_info *hints = request->hints;
    union fi_fastudp_address source = interface->address;
    union fi_fastudp_address destination = request->destination;
    fastudp_address_set_port(&source, fastudp_address_port(&request->source));
    struct fi_domain_attr domain = describe_domain(hints->domain_attr, interface->name);
    struct fi_info info = {
        .caps = CAPABILITIES,
        .addr_format = format_of(source.any.sa_family),
        .src_addrlen = fastudp_address_bytes(source.any.sa_family),
        .src_addr = &source,
        .dest_addrlen = fastudp_address_bytes(destination.any.sa_family),
        .dest_addr = destination.any.sa_family != AF_UNSPEC ? &destination : NULL,
        .tx_attr =
            &(struct fi_tx_attr){
                .caps = FI_MSG | FI_SEND,
                .size = queue_length(hints->tx_attr != NULL ? hints->tx_attr->size : 0),
                .iov_limit = 1,
            },
        .rx_attr =
            &(struct fi_rx_attr){
                .caps = FI_MSG | FI_RECV,
                .size = queue_length(hints->rx_attr != NULL ? hints->rx_attr->size : 0),
                .iov_limit = 1,
            },
        .ep_attr =
            &(struct fi_ep_attr){
                .type = FI_EP_DGRAM,
                .protocol = FI_PROTO_UDP,
                .max_msg_size = interface->packet_bytes,
                .tx_ctx_cnt = 1,
                .rx_ctx_cnt = 1,
            },
        .domain_attr = &domain,
        .fabric_attr =
            &(struct fi_fabric_attr){.name = FI_FASTUDP_NAME, .api_version = request->version},
    };
    return dgram_info_copy(&info);
}

static int describe_all(const request_t *request, const fastudp_interfaces_t *interfaces,
                        struct fi_info **infos)
{
    struct fi_info *first = NULL;
    struct fi_info **last = &first;
    for (int loopback = 0; loopback <= 1; loopback++) {
        for (size_t i = 0; i < interfaces->count; i++) {
            fastudp_interface_t *interface = &interfaces->entry[i];
            if (interface->loopback != loopback || !interface_suits(request, interface)) {
                continue;
            }
            *last = describe(request, interface);
            if (*last == NULL) {
                dgram_info_free(first);
                return -FI_ENOMEM;
            }
            last = &(*last)->next;
        }
    }
    *infos = first;
    return first != NULL ? 0 : -FI_ENODATA;
}

int fastudp_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                    const struct fi_info *hints, struct fi_info **infos)
{
    static const struct fi_info no_hints;
    request_t request = {.version = version, .hints = hints != NULL ? hints : &no_hints};
    if ((flags & ~PUBLIC_FLAGS) != 0 || !hints_suit(request.hints) ||
        !read_addresses(&request, node, service, flags)) {
        return -FI_ENODATA;
    }
    fastudp_interfaces_t interfaces;
    int status = fastudp_interfaces_list(&interfaces);
    if (status == 0) {
        status = describe_all(&request, &interfaces, infos);
        fastudp_interfaces_free(&interfaces);
    }
    return status;
}
