/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/unit/fallible.h"

#include <errno.h>
#include <ifaddrs.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>

_Thread_local volatile int calls_to_failure;
_Atomic volatile long held;

bool call_fails(void)
{
    if (calls_to_failure == 0 || --calls_to_failure != 0) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
FALLIBLE(void *, malloc, (size_t bytes), (bytes), NULL, 1)
FALLIBLE(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL, 1)
FALLIBLE(void *, reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes), NULL,
         old == NULL)
FALLIBLE(char *, strdup, (const char *text), (text), NULL, 1)
FALLIBLE(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
         (at, bytes, access, flags, file, offset), MAP_FAILED, 1)
FALLIBLE(int, getifaddrs, (struct ifaddrs **list), (list), -1, 0)
FALLIBLE(int, socket, (int family, int type, int protocol), (family, type, protocol), -1, 0)
FALLIBLE(int, bind, (int fd, const struct sockaddr *address, socklen_t length),
         (fd, address, length), -1, 0)
FALLIBLE(int, getsockopt, (int fd, int level, int name, void *value, socklen_t *length),
         (fd, level, name, value, length), -1, 0)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

void __real_free(void *memory);
void __wrap_free(void *memory);
int __real_munmap(void *start, size_t bytes);
int __wrap_munmap(void *start, size_t bytes);

void __wrap_free(void *memory)
{
    held -= memory != NULL;
    __real_free(memory);
}

int __wrap_munmap(void *start, size_t bytes)
{
    held--;
    return __real_munmap(start, bytes);
}
