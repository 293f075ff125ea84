/* SPDX-License-Identifier: BSD-3-Clause */

/* What the fake offers: fastudp's answers, dressed as its personality's. */
#include "test/fake/fake.h"

#include "opal/dgram/fastudp/provider.h"

#include <stdlib.h>

#define LARGEST_PACKET_BYTES 8192
#define SCRAMBLING_BITS 0xa5

void fake_scramble(uint8_t *to, const void *from)
{
    for (size_t i = 0; i < sizeof(struct sockaddr_in); i++) {
        to[i] = ((const uint8_t *)from)[i] ^ SCRAMBLING_BITS;
    }
}

struct fi_info *fake_inner_info(const struct fi_info *info)
{
    struct fi_info *inner = fi_dupinfo(info);
    if (inner == NULL) {
        abort();
    }
    if (fake_traits()->opaque) {
        fake_scramble(inner->src_addr, info->src_addr);
    }
    return inner;
}

static void dress(struct fi_info *info)
{
    const fake_traits_t *traits = fake_traits();
    info->tx_attr->mode = FI_CONTEXT2 | (traits->send_prefix_bytes != 0 ? FI_MSG_PREFIX : 0);
    info->rx_attr->mode = FI_CONTEXT2 | (traits->receive_prefix_bytes != 0 ? FI_MSG_PREFIX : 0);
    info->mode = info->rx_attr->mode;
    info->ep_attr->msg_prefix_size = traits->receive_prefix_bytes;
    info->domain_attr->mr_mode = traits->registration ? FI_MR_LOCAL : 0;
    if (info->ep_attr->max_msg_size > LARGEST_PACKET_BYTES) {
        info->ep_attr->max_msg_size = LARGEST_PACKET_BYTES;
    }
    if (fake_script.tx_size != 0) {
        info->tx_attr->size = (size_t)fake_script.tx_size;
    }
    if (fake_script.rx_size != 0) {
        info->rx_attr->size = (size_t)fake_script.rx_size;
    }
    if (traits->opaque) {
        info->addr_format = FI_ADDR_EFA;
        fake_scramble(info->src_addr, info->src_addr);
    }
}

/* An opaque address does not tell a loopback device from a card, so offer only one kind. */
static void drop_loopback(struct fi_info *infos)
{
    for (struct fi_info *info = infos; info->next != NULL; info = info->next) {
        if (strcmp(info->next->domain_attr->name, "lo") == 0) {
            fi_freeinfo(info->next);
            info->next = NULL;
            return;
        }
    }
}

static bool acceptable(const struct fi_info *hints)
{
    const fake_traits_t *traits = fake_traits();
    uint64_t modes = FI_CONTEXT2 | (traits->receive_prefix_bytes != 0 ? FI_MSG_PREFIX : 0);
    return (hints->mode & modes) == modes &&
           (!traits->registration || (hints->domain_attr->mr_mode & FI_MR_LOCAL) != 0) &&
           (fake_script.tx_size == 0 || hints->tx_attr->size <= (size_t)fake_script.tx_size) &&
           (fake_script.rx_size == 0 || hints->rx_attr->size <= (size_t)fake_script.rx_size);
}

int fake_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                 const struct fi_info *hints, struct fi_info **infos)
{
    /* Only a client that asks for it by name gets it, so Open MPI's own components never do. */
    if (hints == NULL || hints->fabric_attr == NULL || hints->fabric_attr->prov_name == NULL ||
        !acceptable(hints)) {
        return -FI_ENODATA;
    }
    struct fi_info inner_hints = *hints;
    if (fake_traits()->opaque) {
        inner_hints.addr_format = FI_SOCKADDR_IN;
    }
    int result = fastudp_provider.getinfo(version, node, service, flags, &inner_hints, infos);
    if (result != 0) {
        return result;
    }
    if (fake_traits()->opaque) {
        drop_loopback(*infos);
    }
    for (struct fi_info *info = *infos; info != NULL; info = info->next) {
        dress(info);
    }
    return 0;
}
