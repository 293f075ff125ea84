/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Preloaded, this plays a kernel whose UDP offloads are "missing", or begin to fail with "EIO" or
 * "EINVAL", as $OFFLOAD_FAULT says.
 */
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))
#define TRAINS_BEFORE_FAILURE 10
#define SYSCALL_ARGUMENTS 6

static bool fault_is(const char *name)
{
    const char *fault = getenv("OFFLOAD_FAULT");
    return fault != NULL && strcmp(fault, name) == 0;
}

EXPORTED int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
    if (level == IPPROTO_UDP && fault_is("missing")) {
        errno = ENOPROTOOPT;
        return -1;
    }
    __typeof__(setsockopt) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "setsockopt");
    return real(fd, level, optname, optval, optlen);
}

/* A struct mmsghdr starts with a struct msghdr. */
static bool refuses(const struct msghdr *message)
{
    static atomic_uint trains;
    if (message->msg_controllen == 0) {
        return false;
    }
    if (fault_is("missing")) {
        abort(); /* such a kernel would send the train as one huge packet */
    }
    return ++trains > TRAINS_BEFORE_FAILURE;
}

EXPORTED long syscall(long number, ...);

long syscall(long number, ...)
{
    void *word[SYSCALL_ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++) {
        word[i] = va_arg(arguments, void *);
    }
    va_end(arguments);
    if ((number == SYS_sendmsg || number == SYS_sendmmsg) && refuses(word[1])) {
        errno = fault_is("EIO") ? EIO : EINVAL;
        return -1;
    }
    __typeof__(syscall) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}
