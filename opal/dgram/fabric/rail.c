/* SPDX-License-Identifier: BSD-3-Clause */

/* One rail: its libfabric objects and its destinations. */
#include "opal/dgram/fabric/private.h"
#include "opal/dgram/fastudp/address.h"
#include "opal/dgram/util/libfabric.h"

#define EQ_ENTRIES 16

/* libfabric leaves an output undefined on failure, so each is kept only on success. */
static bool open_objects(dgram_setup_t *setup, dgram_rail_t *rail)
{
    const char *name = rail->traits.name;
    struct fid_fabric *fabric = NULL;
    if (!dgram_setup_check(setup, name, "fi_fabric",
                           dgram_provider_open_fabric(setup, rail->info, &fabric))) {
        return false;
    }
    rail->fabric = fabric;

    struct fi_eq_attr eq_attr = {.size = EQ_ENTRIES, .wait_obj = FI_WAIT_NONE};
    struct fid_eq *eq = NULL;
    if (!dgram_setup_check(setup, name, "fi_eq_open", fi_eq_open(fabric, &eq_attr, &eq, NULL))) {
        return false;
    }
    rail->eq = eq;

    struct fid_domain *domain = NULL;
    if (!dgram_setup_check(setup, name, "fi_domain",
                           fi_domain(fabric, rail->info, &domain, NULL))) {
        return false;
    }
    rail->domain = domain;

    struct fi_av_attr av_attr = {.type = rail->info->domain_attr->av_type};
    struct fid_av *av = NULL;
    if (!dgram_setup_check(setup, name, "fi_av_open", fi_av_open(domain, &av_attr, &av, NULL))) {
        return false;
    }
    rail->av = av;
    return true;
}

bool dgram_rail_open(dgram_setup_t *setup, const dgram_candidate_t *candidate, dgram_rail_t *rail)
{
    rail->traits = candidate->traits;
    rail->packet_bytes = candidate->packet_bytes;
    rail->fastudp = setup->fastudp;
    rail->info = dgram_info_copy(candidate->info);
    if (rail->info == NULL) {
        return dgram_setup_fail(setup, rail->traits.name, "fi_dupinfo", -FI_ENOMEM);
    }
    return open_objects(setup, rail) && dgram_channel_open(setup, rail, DGRAM_DATA_CHANNEL) &&
           dgram_channel_open(setup, rail, DGRAM_PRIORITY_CHANNEL);
}

void dgram_rail_close(dgram_rail_t *rail)
{
    for (int kind = 0; kind < DGRAM_CHANNEL_KINDS; kind++) {
        dgram_channel_close(&rail->channel[kind]);
    }
    if (rail->av != NULL) {
        (void)fi_close(&rail->av->fid);
    }
    if (rail->domain != NULL) {
        (void)fi_close(&rail->domain->fid);
    }
    if (rail->eq != NULL) {
        (void)fi_close(&rail->eq->fid);
    }
    if (rail->fabric != NULL) {
        (void)fi_close(&rail->fabric->fid);
    }
    dgram_info_free(rail->info);
    dgram_destinations_free(&rail->destinations);
}

const dgram_rail_traits_t *dgram_rail_traits(const dgram_rail_t *rail)
{
    return &rail->traits;
}

dgram_channel_t *dgram_rail_channel(dgram_rail_t *rail, dgram_channel_kind_t kind)
{
    return &rail->channel[kind];
}

static bool read_ip_address(const dgram_rail_t *rail, const dgram_address_t *address,
                            union fi_fastudp_address *result)
{
    return rail->traits.family != DGRAM_FAMILY_OPAQUE &&
           fastudp_address_read(result, address->bytes, address->length);
}

/* A provider reads as many bytes as its own addresses have, and may trust them all. */
static bool well_formed(const dgram_rail_t *rail, const dgram_address_t *address)
{
    if (address->length != rail->channel[DGRAM_DATA_CHANNEL].address.length) {
        return false;
    }
    union fi_fastudp_address ip;
    return rail->traits.family == DGRAM_FAMILY_OPAQUE ||
           (read_ip_address(rail, address, &ip) &&
            fastudp_address_bytes(ip.any.sa_family) == address->length &&
            fastudp_address_port(&ip) != 0);
}

dgram_destination_t dgram_rail_resolve(dgram_rail_t *rail, const dgram_address_t *address)
{
    if (!well_formed(rail, address)) {
        return DGRAM_NO_DESTINATION;
    }
    dgram_destination_t known = dgram_destinations_find(&rail->destinations, address);
    if (known != DGRAM_NO_DESTINATION) {
        return known;
    }
    _Alignas(uint64_t) uint8_t name[DGRAM_ADDRESS_MAX_BYTES];
    memcpy(name, address->bytes, address->length);
    fi_addr_t fi_addr = FI_ADDR_NOTAVAIL;
    if (!dgram_destinations_reserve(&rail->destinations, address->length) ||
        fi_av_insert(rail->av, name, 1, &fi_addr, 0, NULL) != 1) {
        return DGRAM_NO_DESTINATION;
    }
    return dgram_destinations_add(&rail->destinations, address, fi_addr);
}

void dgram_rail_describe_address(const dgram_rail_t *rail, const dgram_address_t *address,
                                 dgram_text_t *text)
{
    union fi_fastudp_address ip;
    if (read_ip_address(rail, address, &ip)) {
        dgram_text_add(text, "%s", fastudp_address_text(&ip).chars);
        return;
    }
    dgram_text_add(text, "0x");
    for (size_t i = 0; i < address->length && i < sizeof address->bytes; i++) {
        dgram_text_add(text, "%02x", address->bytes[i]);
    }
}

void dgram_rail_describe_destination(const dgram_rail_t *rail, dgram_destination_t destination,
                                     dgram_text_t *text)
{
    if (destination < rail->destinations.count) {
        dgram_address_t address = dgram_destinations_address(&rail->destinations, destination);
        dgram_rail_describe_address(rail, &address, text);
    } else {
        dgram_text_add(text, "an unknown address");
    }
}
