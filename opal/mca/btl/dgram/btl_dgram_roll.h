/* SPDX-License-Identifier: BSD-3-Clause */

/* The roll call: each rank publishes how it stands, and every rank reads the same answers. */
#ifndef MCA_BTL_DGRAM_ROLL_H
#define MCA_BTL_DGRAM_ROLL_H

#include "opal/mca/btl/dgram/btl_dgram.h"

enum {
    MCA_BTL_DGRAM_HAS_TCP = 1 << 0,
    MCA_BTL_DGRAM_READY = 1 << 1,
    MCA_BTL_DGRAM_LEADS_HOST = 1 << 2,
    MCA_BTL_DGRAM_ONE_HOST = 1 << 3, /* its job has no other */
};

typedef struct mca_btl_dgram_roll {
    opal_vpid_t *members; /* the ranks that have our version of dgram, working or not */
    size_t member_count;
    opal_vpid_t *leaders; /* one for each host */
    size_t leader_count;
    opal_vpid_t speaker; /* the first rank with any version of dgram */
    bool all_have_tcp;
    size_t unable_count;
    dgram_text_t first_unable; /* who it is and why, as a sentence */
} mca_btl_dgram_roll_t;

/* Call before MPI_Init's exchange. `trouble` is why dgram cannot run here, or NULL. */
bool mca_btl_dgram_roll_answer(const char *trouble);

/* The flags that a process of any job published; 0 if it did not. */
unsigned mca_btl_dgram_roll_flags(opal_process_name_t name);

void mca_btl_dgram_roll_call(mca_btl_dgram_roll_t *roll);
void mca_btl_dgram_roll_free(mca_btl_dgram_roll_t *roll);

#endif
