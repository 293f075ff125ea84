/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_fallback.h"

bool mca_btl_dgram_job_uses_dgram(void)
{
    return true;
}
