/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_params.h"

#include "ompi/tools/dgram-check/host.h"
#include "opal/dgram/transport/survey.h"
#include "opal/runtime/opal.h"

#include <arpa/inet.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define IPV4_HEADERS_BYTES 28
#define IPV6_HEADERS_BYTES 48

/* A host that has answered once gets more time, since measuring keeps it busy. */
#define TIMEOUTS_BEFORE_LOSS 4

/* Open MPI's own code finds the parameters, in the environment and in its files. */
static bool read_settings(dgram_transport_config_t *config, dgram_text_t *why)
{
    static const mca_base_component_t component = {
        .mca_project_name = "opal", .mca_type_name = "btl", .mca_component_name = "dgram"};
    if (opal_init_util(NULL, NULL) != OPAL_SUCCESS ||
        mca_btl_dgram_params_register(&component) != OPAL_SUCCESS) {
        dgram_text_add(why, "Open MPI's parameters cannot be read.");
        return false;
    }
    return mca_btl_dgram_params_read(config, why);
}

static bool feature_is_off(int socket, const char *card, uint32_t query)
{
    struct ethtool_value feature = {.cmd = query};
    struct ifreq request = {.ifr_data = (char *)&feature};
    (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%.*s", IFNAMSIZ - 1, card);
    return ioctl(socket, SIOCETHTOOL, &request) == 0 && feature.data == 0;
}

static void describe_rail(int socket, const dgram_rail_traits_t *traits, check_rail_t *rail)
{
    memcpy(rail->name, traits->name, sizeof rail->name);
    if (traits->family == DGRAM_FAMILY_OPAQUE) {
        return;
    }
    bool ipv4 = traits->family == DGRAM_FAMILY_IPV4;
    (void)inet_ntop(ipv4 ? AF_INET : AF_INET6, traits->ip, rail->address, sizeof rail->address);
    rail->header_bytes = ipv4 ? IPV4_HEADERS_BYTES : IPV6_HEADERS_BYTES;
    rail->gro_off = feature_is_off(socket, traits->name, ETHTOOL_GGRO);
    rail->checksum_off = feature_is_off(socket, traits->name, ETHTOOL_GTXCSUM);
}

static bool takes(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value) == 0;
}

static void describe_kernel(int socket, size_t buffer_bytes, check_host_t *host)
{
    int doubled = 0; /* Linux adds as much again for its bookkeeping */
    socklen_t size = sizeof doubled;
    if (takes(socket, SOL_SOCKET, SO_RCVBUF, (int)buffer_bytes) &&
        getsockopt(socket, SOL_SOCKET, SO_RCVBUF, &doubled, &size) == 0) {
        host->buffer_asked_bytes = buffer_bytes;
        host->buffer_granted_bytes = (uint64_t)doubled / 2;
        host->kernel_lacks_offload =
            !takes(socket, IPPROTO_UDP, UDP_SEGMENT, 0) || !takes(socket, IPPROTO_UDP, UDP_GRO, 1);
    }
}

static void describe(const dgram_transport_t *transport, size_t buffer_bytes, check_host_t *host)
{
    const dgram_contact_t *rails = dgram_survey_rails(transport);
    int sample = socket(AF_INET, SOCK_DGRAM, 0);
    host->rail_count = rails->rail_count;
    for (unsigned i = 0; i < rails->rail_count; i++) {
        describe_rail(sample, &rails->rail[i].traits, &host->rail[i]);
    }
    if (sample >= 0) {
        describe_kernel(sample, buffer_bytes, host);
        close(sample);
    }
}

dgram_transport_t *check_host_open(uint32_t rank, dgram_time_t timeout, check_host_t *host)
{
    dgram_transport_config_t config = {.name = rank};
    dgram_transport_t *transport = NULL;
    dgram_text_t why = {0};
    (void)gethostname(host->name, sizeof host->name - 1);
    if (read_settings(&config, &why)) {
        config.peer_timeout = TIMEOUTS_BEFORE_LOSS * timeout;
        config.report_interval = 0;
        (void)dgram_transport_open(&config, &transport, &why);
    }
    if (transport != NULL) {
        describe(transport, config.fabric.socket_buffer, host);
    } else {
        (void)snprintf(host->trouble, sizeof host->trouble, "%.*s", CHECK_TROUBLE_BYTES - 1,
                       why.chars);
    }
    return transport;
}
