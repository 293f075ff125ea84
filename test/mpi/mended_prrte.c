/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Preloaded, this mends two faults in the daemons of Open MPI 5.0.7, either of which can crash
 * them when jobs connect across hosts, whatever the BTL. Both are in PRRTE's connect_release().
 */
#include <dlfcn.h>
#include <pmix.h>

#if PMIX_VERSION_MAJOR >= 5

#define EXPORTED __attribute__((visibility("default")))

/* It makes an array of one, and destroys the second element. */
EXPORTED pmix_info_t *PMIx_Info_create(size_t n)
{
    __typeof__(PMIx_Info_create) *create = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, "PMIx_Info_create");
    return create(n == 1 ? 2 : n);
}

/*
 * The directives come in a byte object, which it neither opens nor skips. So it finds none, reads
 * job names from the wrong place, and takes the bytes that ranks published for lengths and types.
 * Given no names, ranks fetch what they need on demand.
 */
EXPORTED pmix_status_t PMIx_Data_unpack(const pmix_proc_t *source, pmix_data_buffer_t *buffer,
                                        void *dest, int32_t *max_num_values, pmix_data_type_t type)
{
    static _Thread_local const pmix_data_buffer_t *out_of_directives;
    pmix_status_t status = PMIX_ERR_UNPACK_READ_PAST_END_OF_BUFFER;
    if (type != PMIX_PROC_NSPACE || buffer != out_of_directives) {
        __typeof__(PMIx_Data_unpack) *unpack = NULL;
        *(void **)&unpack = dlsym(RTLD_NEXT, "PMIx_Data_unpack");
        status = unpack(source, buffer, dest, max_num_values, type);
    }
    out_of_directives = type == PMIX_INFO && status != PMIX_SUCCESS ? buffer : NULL;
    return status;
}

#endif
