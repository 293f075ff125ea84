/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * fastudp's extension to libfabric. A client that ignores it sees an ordinary FI_EP_DGRAM provider.
 *
 * A train is a run of datagrams that lie back to back in one buffer, share one address and have one
 * size, but for the last, which may be shorter. It is one operation with one completion.
 */
#ifndef FI_EXT_FASTUDP_H
#define FI_EXT_FASTUDP_H

#include <netinet/in.h>
#include <rdma/fabric.h>

#define FI_FASTUDP_NAME "fastudp"

/* With all its headers a train stays under 64 KiB, above which the kernel splits it in software. */
#define FI_FASTUDP_TRAIN_BYTES 65408
#define FI_FASTUDP_TRAIN_PACKETS 64
/* A receive buffer of this size holds any train that the kernel can put together. */
#define FI_FASTUDP_RECEIVE_BYTES 65536

#define FI_PROV_SPECIFIC_FASTUDP (0xfad << 16)

/* Options at level FI_OPT_ENDPOINT. Set them before posting. */
enum {
    /* bool: a receive may complete with a train. Every receive then needs FI_FASTUDP_CONTEXT. */
    FI_OPT_FASTUDP_TRAINS = -FI_PROV_SPECIFIC_FASTUDP,
    /* bool: ICMP errors come out of the transmit CQ, as error entries with FI_FASTUDP_ICMP. */
    FI_OPT_FASTUDP_ICMP,
    /* size_t: asks for socket buffers. Reads as the kernel's limit on unread data and overhead. */
    FI_OPT_FASTUDP_SOCKET_BUFFER,
    /* bool: receives say when they reached the host. This one may be set at any time. */
    FI_OPT_FASTUDP_TIMESTAMPS,
};

/*
 * A flag for fi_sendmsg() and fi_recvmsg(): the context is a struct fi_fastudp_context. Of the
 * receives posted with it the newest is filled first, because its buffer is still in the cache.
 */
#define FI_FASTUDP_CONTEXT (1ULL << 60)

/*
 * A flag in an error entry that belongs to no operation: the network has complained of an earlier
 * datagram. err_data is the union fi_fastudp_address that it was sent to.
 */
#define FI_FASTUDP_ICMP (1ULL << 61)

union fi_fastudp_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct fi_fastudp_context {
    struct fi_context2 reserved;
    size_t packet_bytes;             /* of the train: given to a send, filled in by a receive */
    union fi_fastudp_address source; /* filled in by a receive */
    uint64_t timestamp;              /* likewise: nanoseconds of CLOCK_REALTIME, or 0 */
};

#endif
