/* SPDX-License-Identifier: BSD-3-Clause */

#include "ompi_config.h"

#include "ompi/mca/coll/dgram/coll_dgram_stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

/* Enough to get from here through the wrappers to the MPI function. */
#define STACK_FRAMES 12

coll_dgram_function_t coll_dgram_function_find(const char *name)
{
    void *start = dlsym(RTLD_DEFAULT, name);
    void *symbol = NULL;
    Dl_info info;
    if (start == NULL || dladdr1(start, &info, &symbol, RTLD_DL_SYMENT) == 0 || symbol == NULL) {
        return (coll_dgram_function_t){0};
    }
    return (coll_dgram_function_t){(uintptr_t)start, ((const ElfW(Sym) *)symbol)->st_size};
}

bool coll_dgram_called_from(const coll_dgram_function_t *functions, size_t count)
{
    void *frames[STACK_FRAMES];
    for (int i = 0, depth = backtrace(frames, STACK_FRAMES); i < depth; i++) {
        if (coll_dgram_lies_in(frames[i], functions, count)) {
            return true;
        }
    }
    return false;
}
