/* SPDX-License-Identifier: BSD-3-Clause */

/* The transport's side of btl_dgram_loss.h. */
#ifndef MCA_BTL_DGRAM_VERDICT_H
#define MCA_BTL_DGRAM_VERDICT_H

#include "opal/mca/btl/dgram/btl_dgram.h"

void mca_btl_dgram_verdict_start(void);
void mca_btl_dgram_verdict_lost(dgram_peer_t *peer);
void mca_btl_dgram_verdict_lost_at_close(dgram_peer_t *peer);
void mca_btl_dgram_verdict_tick(void);

#endif
