/* SPDX-License-Identifier: BSD-3-Clause */

/* The entry point of libfastudp-fi.so. */
#include "opal/dgram/fastudp/provider.h"

FI_EXT_INI;

FI_EXT_INI
{
    return &fastudp_provider;
}
