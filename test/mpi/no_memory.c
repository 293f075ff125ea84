/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Preloaded, this numbers the places in the component that allocate, as they are first reached,
 * and fails the first call from place $FAILING_PLACE.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLACES_MAX 256
#define EXPORTED __attribute__((visibility("default")))

void *glibc_malloc(size_t bytes) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");

/* 0 if the place was met before. */
static long number_place(void *caller)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *places[PLACES_MAX];
    long i = 0;
    pthread_mutex_lock(&lock);
    while (i < PLACES_MAX - 1 && places[i] != NULL && places[i] != caller) {
        i++;
    }
    bool known = places[i] != NULL;
    places[i] = caller;
    pthread_mutex_unlock(&lock);
    return known ? 0 : i + 1;
}

static bool fails(void *caller)
{
    struct dl_find_object object;
    if (_dl_find_object(caller, &object) != 0 ||
        strstr(object.dlfo_link_map->l_name, "_dgram.so") == NULL) {
        return false;
    }
    const char *chosen = getenv("FAILING_PLACE");
    if (chosen == NULL || number_place(caller) != strtol(chosen, NULL, 10)) {
        return false;
    }
    dprintf(STDERR_FILENO, "failing the call from %#tx\n",
            (char *)caller - (char *)object.dlfo_map_start);
    errno = ENOMEM;
    return true;
}

EXPORTED void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : glibc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : glibc_calloc(nmemb, size);
}
