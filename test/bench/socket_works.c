/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Work on plain sockets between two ranks, which use MPI only to find each other. Raw UDP is the
 * limit for any transport on kernel UDP: it polls, sends whole trains, and recovers from nothing.
 */
#include "test/bench/work.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define IP_AND_UDP_HEADER_BYTES 28
#define MAX_DATAGRAM_BYTES 65507
#define SOCKET_BUFFER_BYTES (4 << 20)

static int link_fd;
static size_t train_bytes;
static size_t credit_bytes;

static struct {
    pthread_t thread;
    atomic_size_t bytes;
    size_t mpi_bytes;
} flow;

static void set_option(int level, int name, int value)
{
    REQUIRE(setsockopt(link_fd, level, name, &value, sizeof(value)) == 0);
}

static int get_option(int level, int name)
{
    int value;
    socklen_t length = sizeof(value);
    REQUIRE(getsockopt(link_fd, level, name, &value, &length) == 0);
    return value;
}

/* Opens link_fd on this host's address, and returns the address of the other rank's. */
static struct sockaddr_in open_link(int type)
{
    char host[HOST_NAME_MAX + 1];
    struct addrinfo *found;
    struct sockaddr_in address;
    socklen_t length = sizeof(address);
    REQUIRE(gethostname(host, sizeof(host)) == 0);
    REQUIRE(getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found) == 0);
    link_fd = socket(AF_INET, type, 0);
    REQUIRE(bind(link_fd, found->ai_addr, found->ai_addrlen) == 0);
    freeaddrinfo(found);
    REQUIRE(type != SOCK_STREAM || world_rank == 0 || listen(link_fd, 1) == 0);
    REQUIRE(getsockname(link_fd, (struct sockaddr *)&address, &length) == 0);
    MPI_Sendrecv_replace(&address, sizeof(address), MPI_BYTE, 1 - world_rank, 0, 1 - world_rank, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return address;
}

static void close_link(void)
{
    close(link_fd);
}

static void open_udp(trial_t *trial)
{
    (void)trial;
    struct sockaddr_in other = open_link(SOCK_DGRAM);
    REQUIRE(connect(link_fd, (struct sockaddr *)&other, sizeof(other)) == 0);
    int segment = get_option(IPPROTO_IP, IP_MTU) - IP_AND_UDP_HEADER_BYTES;
    train_bytes = (size_t)(MAX_DATAGRAM_BYTES - MAX_DATAGRAM_BYTES % segment);
    set_option(IPPROTO_UDP, UDP_SEGMENT, segment);
    set_option(IPPROTO_UDP, UDP_GRO, 1);
    set_option(SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    set_option(SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
    /* Two credits are out at a time, and the kernel charges up to twice a packet's size. */
    size_t trains = (size_t)get_option(SOL_SOCKET, SO_RCVBUF) / 4 / train_bytes;
    credit_bytes = (trains > 0 ? trains : 1) * train_bytes;
    MPI_Barrier(MPI_COMM_WORLD);
}

static size_t poll_datagram(void *buffer, size_t room)
{
    ssize_t length;
    while ((length = recv(link_fd, buffer, room, MSG_DONTWAIT)) < 0) {
        REQUIRE(errno == EAGAIN);
    }
    return (size_t)length;
}

static void send_datagram(const void *buffer, size_t bytes)
{
    REQUIRE(send(link_fd, buffer, bytes, 0) == (ssize_t)bytes);
}

static int udp_pingpong(trial_t *trial)
{
    size_t bytes = (size_t)trial->bytes;
    if (world_rank == 0) {
        send_datagram(trial->out, bytes);
    }
    poll_datagram(trial->in, bytes);
    if (world_rank == 1) {
        send_datagram(trial->out, bytes);
    }
    return 2;
}

/* The receiver answers each credit's worth with an empty datagram, and the end with one byte. */
static void send_stream(const uint8_t *buffer, size_t span, size_t total)
{
    uint8_t answer;
    size_t allowed = 2 * credit_bytes;
    for (size_t sent = 0; sent < total; sent += train_bytes) {
        if (sent >= allowed) {
            poll_datagram(&answer, sizeof(answer));
            allowed += credit_bytes;
        }
        send_datagram(buffer + sent % span,
                      total - sent < train_bytes ? total - sent : train_bytes);
    }
    while (poll_datagram(&answer, sizeof(answer)) == 0) {
    }
}

static void receive_stream(uint8_t *buffer, size_t span, size_t total)
{
    size_t answered = 0;
    for (size_t received = 0; received < total;) {
        received += poll_datagram(buffer + received % span, MAX_DATAGRAM_BYTES);
        if (received - answered >= credit_bytes) {
            send_datagram(buffer, 0);
            answered += credit_bytes;
        }
    }
    send_datagram(buffer, 1);
}

/* Moves the bytes of one MPI stream step, through as much memory, ignoring message boundaries. */
static int udp_stream(trial_t *trial)
{
    static uint8_t buffer[MIB + MAX_DATAGRAM_BYTES];
    size_t span = (size_t)trial->bytes;
    size_t total = span * (size_t)stream_window(trial);
    REQUIRE(span > 0 && span <= MIB);
    if (trial->steps_done == 0) {
        pattern_fill(buffer, sizeof(buffer), 0);
    }
    if (world_rank == 0) {
        send_stream(buffer, span, total);
    } else {
        receive_stream(buffer, span, total);
    }
    return stream_window(trial);
}

static void *run_tcp_flow(void *unused)
{
    static uint8_t buffer[64 * KIB];
    ssize_t length;
    do {
        length = world_rank == 0 ? send(link_fd, buffer, sizeof(buffer), MSG_NOSIGNAL)
                                 : recv(link_fd, buffer, sizeof(buffer), 0);
        flow.bytes += length > 0 ? (size_t)length : 0;
    } while (length > 0);
    return unused;
}

static void choose_congestion_control(const char *name)
{
    REQUIRE(name == NULL ||
            setsockopt(link_fd, IPPROTO_TCP, TCP_CONGESTION, name, (socklen_t)strlen(name)) == 0);
}

static void open_tcp_flow(trial_t *trial)
{
    (void)trial;
    struct sockaddr_in other = open_link(SOCK_STREAM);
    if (world_rank == 0) {
        choose_congestion_control(getenv("NEIGHBOUR_CONGESTION"));
        REQUIRE(connect(link_fd, (struct sockaddr *)&other, sizeof(other)) == 0);
    } else {
        int listener = link_fd;
        link_fd = accept(listener, NULL, NULL);
        close(listener);
    }
    flow.bytes = 0;
    flow.mpi_bytes = 0;
    REQUIRE(pthread_create(&flow.thread, NULL, run_tcp_flow, NULL) == 0);
}

static int stream_beside_tcp(trial_t *trial)
{
    int messages = stream_step(trial);
    flow.mpi_bytes += (size_t)messages * (size_t)trial->bytes;
    return messages;
}

/* Prints MPI's percentage of all that arrived. */
static void close_tcp_flow(void)
{
    double share = 100 * (double)flow.mpi_bytes / (double)(flow.mpi_bytes + flow.bytes);
    MPI_Bcast(&share, 1, MPI_DOUBLE, 1, MPI_COMM_WORLD);
    if (world_rank == 0) {
        printf(" share=%g", share);
        shutdown(link_fd, SHUT_RDWR);
    }
    pthread_join(flow.thread, NULL);
    close_link();
}

const work_t socket_works[] = {
    {.name = "udp-pingpong", .step = udp_pingpong, .open = open_udp, .close = close_link},
    {.name = "udp-stream", .step = udp_stream, .open = open_udp, .close = close_link},
    {.name = "beside-tcp",
     .step = stream_beside_tcp,
     .open = open_tcp_flow,
     .close = close_tcp_flow},
    {.name = NULL},
};
