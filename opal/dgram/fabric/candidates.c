/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fabric/candidates.h"

#include "opal/dgram/fabric/filter.h"
#include "opal/dgram/fabric/ranking.h"
#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/util/libfabric.h"

#include <stdio.h>
#include <stdlib.h>

#define OWN_PREFIX "btl_dgram"
#define BITS_PER_MEGABIT 1000000
/* Leaves room in a message for the list of interfaces. */
#define QUOTED_CHARS 256

typedef struct filter {
    const char *list; /* NULL if there is none */
    bool include;
    bool inherited;
    char parameter[64];
} filter_t;

static dgram_rail_traits_t traits_of_interface(const fastudp_interface_t *interface)
{
    dgram_rail_traits_t traits = {
        .family =
            interface->address.any.sa_family == AF_INET ? DGRAM_FAMILY_IPV4 : DGRAM_FAMILY_IPV6,
        .prefix_bits = interface->prefix_bits,
        .loopback = interface->loopback,
        .megabits = interface->megabits,
    };
    memcpy(traits.name, interface->name, sizeof interface->name);
    fastudp_address_ip(&interface->address, traits.ip);
    return traits;
}

static void describe_traits(const dgram_rail_traits_t *traits, dgram_text_t *text)
{
    dgram_text_add(text, "%s", traits->name);
    if (traits->family != DGRAM_FAMILY_OPAQUE) {
        char ip[INET6_ADDRSTRLEN];
        int family = traits->family == DGRAM_FAMILY_IPV4 ? AF_INET : AF_INET6;
        dgram_text_add(text, " %s/%u", inet_ntop(family, traits->ip, ip, sizeof ip),
                       traits->prefix_bits);
    }
}

void dgram_log_skipped(const dgram_rail_traits_t *traits, const char *reason)
{
    dgram_text_t text = {0};
    describe_traits(traits, &text);
    dgram_log(DGRAM_LOG_CHOICES, "skipping %s: %s", text.chars, reason);
}

static bool has_ip_address(const struct fi_info *info, union fi_fastudp_address *address)
{
    return (info->addr_format == FI_SOCKADDR || info->addr_format == FI_SOCKADDR_IN ||
            info->addr_format == FI_SOCKADDR_IN6) &&
           fastudp_address_read(address, info->src_addr, info->src_addrlen);
}

void dgram_candidates_describe_host(const dgram_candidates_t *candidates, dgram_text_t *text)
{
    dgram_text_add(text, " This host has:");
    size_t start = text->length;
    for (size_t i = 0; i < candidates->host.count; i++) {
        const fastudp_interface_t *interface = &candidates->host.entry[i];
        dgram_rail_traits_t traits = traits_of_interface(interface);
        dgram_text_add(text, text->length == start ? " " : ", ");
        describe_traits(&traits, text);
        if (!interface->up || fastudp_address_link_local(&interface->address)) {
            dgram_text_add(text, interface->up ? " (link-local)" : " (down)");
        }
    }
    for (const struct fi_info *info = candidates->infos; info != NULL; info = info->next) {
        union fi_fastudp_address address;
        if (!has_ip_address(info, &address)) {
            dgram_text_add(text, text->length == start ? " %s" : ", %s", info->domain_attr->name);
        }
    }
    dgram_text_add(text, text->length == start ? " no interface with an address." : ".");
}

/* A job whose list was meant for btl/tcp ran before dgram came, so it must not be stopped. */
static dgram_open_status_t blame(const filter_t *filter)
{
    return filter->inherited ? DGRAM_OPEN_UNAVAILABLE : DGRAM_OPEN_BAD_SETTING;
}

static bool read_filter(dgram_setup_t *setup, filter_t *filter)
{
    const dgram_fabric_config_t *config = setup->config;
    const char *prefix =
        config->if_parameter_prefix != NULL ? config->if_parameter_prefix : OWN_PREFIX;
    bool exclude = !dgram_filter_empty(config->if_exclude);
    *filter = (filter_t){
        .include = !dgram_filter_empty(config->if_include),
        .inherited = strcmp(prefix, OWN_PREFIX) != 0,
    };
    if (filter->include && exclude) {
        return dgram_setup_refuse(setup, DGRAM_OPEN_BAD_SETTING,
                                  "%s_if_include and %s_if_exclude are both set. Set only one.",
                                  prefix, prefix);
    }
    if (!filter->include && !exclude) {
        return true;
    }
    filter->list = filter->include ? config->if_include : config->if_exclude;
    (void)snprintf(filter->parameter, sizeof filter->parameter, "%s_if_%s", prefix,
                   filter->include ? "include" : "exclude");
    dgram_text_t entry = {0};
    return dgram_filter_check(filter->list, &entry) ||
           dgram_setup_refuse(setup, blame(filter),
                              "%s has the malformed entry \"%.*s\". Give interface names or "
                              "subnets between commas, such as eth0,10.1.0.0/16,fd00::/64.",
                              filter->parameter, QUOTED_CHARS, entry.chars);
}

/* For btl/tcp, excluding a subnet excludes the interface that is on it, with all its addresses. */
static bool interface_listed(const filter_t *filter, const fastudp_interfaces_t *host,
                             const char *name)
{
    for (size_t i = 0; i < host->count; i++) {
        dgram_rail_traits_t traits = traits_of_interface(&host->entry[i]);
        if (strcmp(traits.name, name) == 0 && dgram_filter_matches(filter->list, &traits)) {
            return true;
        }
    }
    return false;
}

static bool admits(const filter_t *filter, const fastudp_interfaces_t *host,
                   const dgram_rail_traits_t *traits)
{
    /* A list that was written for TCP says nothing of a device with no IP address. */
    if (filter->list == NULL || (filter->inherited && traits->family == DGRAM_FAMILY_OPAQUE)) {
        return true;
    }
    if (filter->inherited && !filter->include &&
        (dgram_filter_begins(filter->list, traits->name) ||
         interface_listed(filter, host, traits->name))) {
        return false;
    }
    return dgram_filter_matches(filter->list, traits) == filter->include;
}

static void consider(dgram_candidates_t *candidates, const filter_t *filter,
                     const dgram_candidate_t *candidate)
{
    if (admits(filter, &candidates->host, &candidate->traits)) {
        candidates->entry[candidates->count++] = *candidate;
        return;
    }
    dgram_text_t reason = {0};
    dgram_text_add(&reason, "%s %s", filter->include ? "not in" : "in", filter->parameter);
    dgram_log_skipped(&candidate->traits, reason.chars);
}

static const struct fi_info *find_info(const struct fi_info *infos,
                                       const fastudp_interface_t *interface)
{
    for (const struct fi_info *info = infos; info != NULL; info = info->next) {
        union fi_fastudp_address address;
        if (has_ip_address(info, &address) &&
            fastudp_address_same_ip(&address, &interface->address)) {
            return info;
        }
    }
    return NULL;
}

static void consider_interface(dgram_candidates_t *candidates, const filter_t *filter,
                               const fastudp_interface_t *interface)
{
    dgram_candidate_t candidate = {
        .info = find_info(candidates->infos, interface),
        .traits = traits_of_interface(interface),
    };
    if (!interface->up) {
        dgram_log_skipped(&candidate.traits, "it is down");
    } else if (fastudp_address_link_local(&interface->address)) {
        dgram_log_skipped(&candidate.traits, "it is link-local");
    } else if (candidate.info == NULL) {
        dgram_log_skipped(&candidate.traits, "the provider does not offer it");
    } else {
        size_t offered = candidate.info->ep_attr->max_msg_size;
        candidate.packet_bytes =
            offered < interface->packet_bytes ? offered : interface->packet_bytes;
        consider(candidates, filter, &candidate);
    }
}

static void consider_device(dgram_candidates_t *candidates, const filter_t *filter,
                            const struct fi_info *info)
{
    size_t offered = info->ep_attr->max_msg_size;
    dgram_candidate_t candidate = {
        .info = info,
        .traits.family = DGRAM_FAMILY_OPAQUE,
        .packet_bytes = offered < FI_FASTUDP_TRAIN_BYTES ? offered : FI_FASTUDP_TRAIN_BYTES,
    };
    (void)snprintf(candidate.traits.name, sizeof candidate.traits.name, "%s",
                   info->domain_attr->name);
    if (info->nic != NULL && info->nic->link_attr != NULL) {
        candidate.traits.megabits = (uint32_t)(info->nic->link_attr->speed / BITS_PER_MEGABIT);
    }
    consider(candidates, filter, &candidate);
}

static bool gather(dgram_setup_t *setup, dgram_candidates_t *candidates, const filter_t *filter)
{
    size_t room = candidates->host.count + 1;
    for (const struct fi_info *info = candidates->infos; info != NULL; info = info->next) {
        room++;
    }
    candidates->entry = calloc(room, sizeof *candidates->entry);
    if (candidates->entry == NULL) {
        return dgram_setup_fail(setup, "looking for devices", "allocating a list", -FI_ENOMEM);
    }
    for (size_t i = 0; i < candidates->host.count; i++) {
        consider_interface(candidates, filter, &candidates->host.entry[i]);
    }
    for (const struct fi_info *info = candidates->infos; info != NULL; info = info->next) {
        union fi_fastudp_address address;
        if (!has_ip_address(info, &address)) {
            consider_device(candidates, filter, info);
        }
    }
    return true;
}

static void refuse_none(dgram_setup_t *setup, const filter_t *filter)
{
    if (filter->list == NULL) {
        (void)dgram_setup_refuse(setup, DGRAM_OPEN_UNAVAILABLE,
                                 "Provider %s has no usable interface.", setup->provider);
    } else {
        (void)dgram_setup_refuse(
            setup, blame(filter), "%s is \"%.*s\", which %s no usable interface.",
            filter->parameter, QUOTED_CHARS, filter->list, filter->include ? "matches" : "leaves");
    }
}

bool dgram_candidates_find(dgram_setup_t *setup, dgram_candidates_t *candidates)
{
    if (!dgram_setup_check(setup, "looking for devices", "listing the interfaces",
                           fastudp_interfaces_list(&candidates->host)) ||
        !dgram_provider_query(setup, &candidates->infos)) {
        return false;
    }
    filter_t filter;
    if (read_filter(setup, &filter)) {
        if (!gather(setup, candidates, &filter)) {
            return false;
        }
        if (candidates->count > 0) {
            dgram_rank_candidates(candidates->entry, candidates->count,
                                  setup->config->load_topology);
            return true;
        }
        refuse_none(setup, &filter);
    }
    dgram_candidates_describe_host(candidates, setup->why);
    return false;
}

void dgram_candidates_free(dgram_candidates_t *candidates)
{
    free(candidates->entry);
    dgram_info_free(candidates->infos);
    fastudp_interfaces_free(&candidates->host);
}
