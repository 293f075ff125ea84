/* SPDX-License-Identifier: BSD-3-Clause */

/* The entry point of libfastudp-fi.so. */
#include "opal/dgram/fastudp/provider.h"
#include "opal/dgram/util/libfabric.h"

FI_EXT_INI;

FI_EXT_INI
{
    /* Our infos must be the library's own, since it will free them. */
    return dgram_libfabric_load() != NULL ? &fastudp_provider : NULL;
}
