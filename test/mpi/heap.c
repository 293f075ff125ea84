/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALLERS_MAX 8192
#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

void *glibc_malloc(size_t bytes) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_memalign(size_t alignment, size_t bytes) __asm__("__libc_memalign");
void glibc_free(void *block) __asm__("__libc_free");

typedef struct caller {
    void *_Atomic address;
    atomic_size_t bytes;
    size_t marked_bytes;
} caller_t;

/* The last bytes of every block. */
typedef struct label {
    caller_t *caller;
    size_t bytes;
} label_t;

static caller_t callers[CALLERS_MAX];
static atomic_size_t total_bytes;

static caller_t *caller_at(void *address)
{
    for (size_t i = 0; i < CALLERS_MAX; i++) {
        caller_t *caller = &callers[((uintptr_t)address + i) % CALLERS_MAX];
        void *found = NULL;
        if (atomic_compare_exchange_strong(&caller->address, &found, address) || found == address) {
            return caller;
        }
    }
    abort();
}

static size_t with_label(size_t bytes)
{
    return bytes < SIZE_MAX - sizeof(label_t) ? bytes + sizeof(label_t) : SIZE_MAX;
}

static label_t *label_of(void *block)
{
    return (label_t *)(void *)((char *)block + malloc_usable_size(block)) - 1;
}

static void *enter(void *block, size_t bytes, void *address)
{
    if (block != NULL) {
        caller_t *caller = caller_at(address);
        *label_of(block) = (label_t){caller, bytes};
        caller->bytes += bytes;
        total_bytes += bytes;
    }
    return block;
}

EXPORTED void free(void *ptr)
{
    if (ptr != NULL) {
        const label_t *label = label_of(ptr);
        label->caller->bytes -= label->bytes;
        total_bytes -= label->bytes;
        glibc_free(ptr);
    }
}

EXPORTED void *malloc(size_t size)
{
    return enter(glibc_malloc(with_label(size)), size, CALLER);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(nmemb, size, &bytes)) {
        bytes = SIZE_MAX;
    }
    return enter(glibc_calloc(1, with_label(bytes)), bytes, CALLER);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    void *block = enter(glibc_malloc(with_label(size)), size, CALLER);
    if (block != NULL && ptr != NULL) {
        size_t old_size = label_of(ptr)->bytes;
        memcpy(block, ptr, old_size < size ? old_size : size);
        free(ptr);
    }
    return block;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return enter(glibc_memalign(alignment, with_label(size)), size, CALLER);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = enter(glibc_memalign(alignment, with_label(size)), size, CALLER);
    return *memptr != NULL ? 0 : ENOMEM;
}

size_t heap_bytes(void)
{
    return total_bytes;
}

void heap_mark(void)
{
    for (size_t i = 0; i < CALLERS_MAX; i++) {
        callers[i].marked_bytes = callers[i].bytes;
    }
}

void heap_print_changes(void)
{
    for (size_t i = 0; i < CALLERS_MAX; i++) {
        void *address = callers[i].address;
        ptrdiff_t change = (ptrdiff_t)(callers[i].bytes - callers[i].marked_bytes);
        Dl_info place;
        if (change != 0 && dladdr(address, &place) != 0) {
            printf("%+td bytes: addr2line -fie %s %#tx\n", change, place.dli_fname,
                   (char *)address - (char *)place.dli_fbase - 1);
        }
    }
    fflush(stdout);
}
