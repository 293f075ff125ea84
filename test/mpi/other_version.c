/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Preloaded, this makes a rank seem to have another protocol version, and the others seem so to it.
 * It changes the version byte of what dgram puts in PMIx and gets from it.
 */
#include <dlfcn.h>
#include <pmix.h>

#define VERSION_FLIP 0x40

static void flip(const char *key, pmix_value_t *value)
{
    if (strcmp(key, "btl.dgram.answer") == 0 || strcmp(key, "btl.dgram.contact") == 0) {
        value->data.bo.bytes[0] ^= VERSION_FLIP;
    }
}

__attribute__((visibility("default"))) pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[],
                                                              pmix_value_t *val)
{
    __typeof__(PMIx_Put) *put = NULL;
    *(void **)&put = dlsym(RTLD_NEXT, "PMIx_Put");
    flip(key, val);
    return put(scope, key, val);
}

__attribute__((visibility("default"))) pmix_status_t PMIx_Get(const pmix_proc_t *proc,
                                                              const char key[],
                                                              const pmix_info_t info[],
                                                              size_t ninfo, pmix_value_t **val)
{
    __typeof__(PMIx_Get) *get = NULL;
    *(void **)&get = dlsym(RTLD_NEXT, "PMIx_Get");
    pmix_status_t status = get(proc, key, info, ninfo, val);
    if (status == PMIX_SUCCESS && key != NULL) {
        flip(key, *val);
    }
    return status;
}

/* This keeps libpmix among the needed libraries, where RTLD_NEXT finds it. */
__attribute__((used)) static const char *(*const keep_libpmix)(void) = PMIx_Get_version;
