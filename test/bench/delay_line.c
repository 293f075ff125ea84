/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * delay_line MICROSECONDS TAP TAP joins two taps as a long cable would: each frame comes out at the
 * other end that much later, in order, and none is lost. It returns once the taps are joined, and
 * goes on in the background. The lab uses it because not every kernel has netem.
 */
#include "opal/dgram/util/clock.h"
#include "opal/dgram/util/list.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ENDS 2

/* A burst that the kernel has not split yet, with its headers. */
#define FRAME_MAX_BYTES (65 * DGRAM_KIB)

/* Frames that are due must not wait behind a long burst. */
#define READS_PER_TURN 16

/* Linux 6.2 has these, but Debian 12's headers do not. */
#ifndef TUN_F_USO4
#define TUN_F_USO4 0x20
#define TUN_F_USO6 0x40
#endif

typedef struct frame {
    dgram_list_t link;
    dgram_time_t due_at;
    int to;
    size_t length;
    uint8_t bytes[];
} frame_t;

/* With offloads a burst crosses in one piece, so the line takes little of the hosts' cores. */
static int open_tap(const char *name)
{
    const unsigned long tcp_offloads = TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6;
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0) {
        err(EXIT_FAILURE, "cannot open the tap %s", name);
    }
    if (ioctl(tap, TUNSETOFFLOAD, tcp_offloads | TUN_F_USO4 | TUN_F_USO6) != 0) {
        warn("%s will be slow, since carrying bursts takes Linux 6.2", name);
    }
    return tap;
}

static void take_in(dgram_list_t *line, int from, int to, dgram_time_t delay)
{
    static uint8_t bytes[FRAME_MAX_BYTES];
    for (unsigned reads = 0; reads < READS_PER_TURN; reads++) {
        ssize_t length = read(from, bytes, sizeof bytes);
        if (length < 0 && errno == EAGAIN) {
            return;
        }
        frame_t *frame = length < 0 ? NULL : malloc(sizeof *frame + (size_t)length);
        if (frame == NULL) {
            err(EXIT_FAILURE, "cannot take a frame");
        }
        *frame = (frame_t){.due_at = dgram_read_clock(CLOCK_MONOTONIC) + delay,
                           .to = to,
                           .length = (size_t)length};
        memcpy(frame->bytes, bytes, frame->length);
        dgram_list_append(line, &frame->link);
    }
}

/* Returns how long it is until the next frame is due. */
static dgram_time_t let_out(dgram_list_t *line)
{
    dgram_time_t now = dgram_read_clock(CLOCK_MONOTONIC);
    DGRAM_LIST_FOREACH (link, line) {
        frame_t *frame = DGRAM_CONTAINER(link, frame_t, link);
        if (frame->due_at > now) {
            return dgram_excess(frame->due_at, dgram_read_clock(CLOCK_MONOTONIC));
        }
        /* A tap that is down refuses frames with EIO. */
        if (write(frame->to, frame->bytes, frame->length) < 0 && errno != EIO) {
            err(EXIT_FAILURE, "cannot pass a frame on");
        }
        dgram_list_remove(link);
        free(frame);
    }
    return DGRAM_SECOND;
}

int main(int argc, char **argv)
{
    char *rest = NULL;
    dgram_time_t delay = argc == 2 + ENDS ? strtoul(argv[1], &rest, 10) * DGRAM_US : 0;
    if (rest == NULL || rest == argv[1] || *rest != '\0') {
        errx(EXIT_FAILURE, "usage: delay_line MICROSECONDS TAP TAP");
    }
    struct pollfd taps[ENDS] = {{.fd = open_tap(argv[2]), .events = POLLIN},
                                {.fd = open_tap(argv[3]), .events = POLLIN}};
    if (daemon(0, 1) != 0 || prctl(PR_SET_TIMERSLACK, 1UL) != 0) {
        err(EXIT_FAILURE, "cannot start");
    }
    dgram_list_t line;
    dgram_list_init(&line);
    for (;;) {
        struct timespec timeout = dgram_timespec_of(let_out(&line));
        (void)ppoll(taps, ENDS, &timeout, NULL);
        for (unsigned end = 0; end < ENDS; end++) {
            if (taps[end].revents != 0) {
                take_in(&line, taps[end].fd, taps[1 - end].fd, delay);
            }
        }
    }
}
