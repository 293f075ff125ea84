/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ICMP errors. The kernel puts each on the socket's error queue, and also fails the next send or
 * receive with it, whoever that one is for. The socket polls as ready until the queue is empty.
 */
#include "opal/dgram/fastudp/objects.h"

#include <errno.h>
#include <netinet/ip_icmp.h>
#include <time.h>
#include <linux/errqueue.h>

#define READS_PER_CALL 64

bool fastudp_icmp_may_cause(int error)
{
    switch (error) {
    case EACCES:
    case ECONNREFUSED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case EMSGSIZE:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EOPNOTSUPP:
    case EPROTO:
        return true;
    default:
        return false;
    }
}

/* The queue also holds copies of local errors, which their sends have already reported. */
static bool find_icmp(struct msghdr *message, struct sock_extended_err *error)
{
    for (struct cmsghdr *item = CMSG_FIRSTHDR(message); item != NULL;
         item = CMSG_NXTHDR(message, item)) {
        if ((item->cmsg_level == IPPROTO_IP && item->cmsg_type == IP_RECVERR) ||
            (item->cmsg_level == IPPROTO_IPV6 && item->cmsg_type == IPV6_RECVERR)) {
            memcpy(error, CMSG_DATA(item), sizeof *error);
            return error->ee_origin == SO_EE_ORIGIN_ICMP || error->ee_origin == SO_EE_ORIGIN_ICMP6;
        }
    }
    return false;
}

/* For IPv4, Linux reports a firewall's "administratively prohibited" as if there were no route. */
static int errno_of(const struct sock_extended_err *error)
{
    bool prohibited = error->ee_origin == SO_EE_ORIGIN_ICMP &&
                      error->ee_type == ICMP_DEST_UNREACH &&
                      (error->ee_code == ICMP_NET_ANO || error->ee_code == ICMP_HOST_ANO ||
                       error->ee_code == ICMP_PKT_FILTERED);
    return prohibited ? EACCES : (int)error->ee_errno;
}

static void report(fastudp_endpoint_t *endpoint, const struct sock_extended_err *error,
                   const union fi_fastudp_address *destination)
{
    if (dgram_list_empty(&endpoint->icmp_pool)) {
        return;
    }
    fastudp_operation_t *notice = fastudp_operation_take(&endpoint->icmp_pool, FI_FASTUDP_ICMP);
    notice->address = *destination;
    fastudp_complete(endpoint->send_cq, notice, errno_of(error));
    notice->provider_error = FASTUDP_ICMP_ERRNO | error->ee_type << 8 | error->ee_code;
}

bool fastudp_icmp_collect(fastudp_endpoint_t *endpoint)
{
    bool found = false;
    endpoint->icmp_left = true;
    for (int i = 0; i < READS_PER_CALL; i++) {
        union fi_fastudp_address destination = {0};
        struct sock_extended_err error;
        _Alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof error + sizeof destination)];
        struct msghdr message = {
            .msg_name = &destination,
            .msg_namelen = sizeof destination,
            .msg_control = control,
            .msg_controllen = sizeof control,
        };
        if (recvmsg(endpoint->socket, &message, MSG_ERRQUEUE) < 0) {
            endpoint->icmp_left = false;
            break;
        }
        if (find_icmp(&message, &error)) {
            report(endpoint, &error, &destination);
            found = true;
        }
    }
    return found;
}
