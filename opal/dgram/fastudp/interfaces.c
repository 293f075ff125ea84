/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fastudp/interfaces.h"

#include "opal/dgram/fastudp/address.h"

#include <errno.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define UDP_IPV4_HEADER_BYTES 28
#define UDP_IPV6_HEADER_BYTES 48

static bool has_ip_address(const struct ifaddrs *entry)
{
    return entry->ifa_addr != NULL && entry->ifa_netmask != NULL &&
           fastudp_address_bytes(entry->ifa_addr->sa_family) != 0;
}

static uint8_t count_prefix_bits(const struct ifaddrs *entry)
{
    union fi_fastudp_address mask = {0};
    memcpy(&mask, entry->ifa_netmask, fastudp_address_bytes(entry->ifa_addr->sa_family));
    uint8_t ip[FASTUDP_IP_BYTES];
    fastudp_address_ip(&mask, ip);
    int bits = 0;
    for (size_t i = 0; i < sizeof ip; i++) {
        bits += __builtin_popcount(ip[i]);
    }
    return (uint8_t)bits;
}

/* Asks through a socket because /sys may show another network namespace. */
static void query_link(int socket_fd, fastudp_interface_t *interface)
{
    struct ifreq request = {0};
    memcpy(request.ifr_name, interface->name, sizeof request.ifr_name);
    int headers =
        interface->address.any.sa_family == AF_INET ? UDP_IPV4_HEADER_BYTES : UDP_IPV6_HEADER_BYTES;
    if (ioctl(socket_fd, SIOCGIFMTU, &request) != 0 || request.ifr_mtu <= headers) {
        interface->up = false;
        return;
    }
    size_t payload = (size_t)(request.ifr_mtu - headers);
    interface->packet_bytes = payload < FI_FASTUDP_TRAIN_BYTES ? payload : FI_FASTUDP_TRAIN_BYTES;

    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    request.ifr_data = (char *)&settings;
    if (ioctl(socket_fd, SIOCETHTOOL, &request) == 0) {
        uint32_t speed = (uint32_t)settings.speed_hi << 16 | settings.speed;
        interface->megabits = speed == (uint32_t)SPEED_UNKNOWN ? 0 : speed;
    }
}

static int describe_all(const struct ifaddrs *list, int socket_fd, fastudp_interfaces_t *interfaces)
{
    size_t room = 1;
    for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        room++;
    }
    interfaces->entry = calloc(room, sizeof *interfaces->entry);
    if (interfaces->entry == NULL) {
        return -ENOMEM;
    }
    for (const struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next) {
        if (!has_ip_address(entry)) {
            continue;
        }
        fastudp_interface_t *interface = &interfaces->entry[interfaces->count++];
        (void)snprintf(interface->name, sizeof interface->name, "%s", entry->ifa_name);
        memcpy(&interface->address, entry->ifa_addr,
               fastudp_address_bytes(entry->ifa_addr->sa_family));
        interface->prefix_bits = count_prefix_bits(entry);
        interface->up = (entry->ifa_flags & IFF_UP) != 0;
        interface->loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0;
        query_link(socket_fd, interface);
    }
    return 0;
}

int fastudp_interfaces_list(fastudp_interfaces_t *interfaces)
{
    *interfaces = (fastudp_interfaces_t){0};
    struct ifaddrs *list = NULL;
    if (getifaddrs(&list) != 0) {
        return -errno;
    }
    int socket_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int status = -errno;
    if (socket_fd >= 0) {
        status = describe_all(list, socket_fd, interfaces);
        close(socket_fd);
    }
    freeifaddrs(list);
    return status;
}

void fastudp_interfaces_free(fastudp_interfaces_t *interfaces)
{
    free(interfaces->entry);
    *interfaces = (fastudp_interfaces_t){0};
}
