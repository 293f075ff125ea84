/* SPDX-License-Identifier: BSD-3-Clause */

/* Endpoints: Open MPI's processes as the transport's peers, found through the modex. */
#ifndef MCA_BTL_DGRAM_ENDPOINT_H
#define MCA_BTL_DGRAM_ENDPOINT_H

#include "opal/mca/btl/dgram/btl_dgram.h"
#include "opal/mca/btl/dgram/btl_dgram_loss.h"

/* It lives until finalize, as its peer does, so that a process can disconnect and come back. */
typedef struct mca_btl_base_endpoint_t {
    dgram_peer_owner_t owner;
    dgram_peer_t *peer;
    mca_btl_dgram_loss_t loss; /* `summary` is NULL until the peer is lost */
    char label[];
} mca_btl_dgram_endpoint_t;

bool mca_btl_dgram_endpoint_publish(void);

/* Appends such as "rank 3 on node07". */
void mca_btl_dgram_write_label(opal_process_name_t name, dgram_text_t *label);

/* NULL if the process published nothing that we can use. It never waits on the network. */
mca_btl_dgram_endpoint_t *mca_btl_dgram_endpoint_for_proc(opal_proc_t *proc);

/* For a peer that may have spoken first. NULL for want of memory. */
mca_btl_dgram_endpoint_t *mca_btl_dgram_endpoint_for_peer(dgram_peer_t *peer);

/* NULL if the peer has none yet. */
static inline mca_btl_dgram_endpoint_t *mca_btl_dgram_endpoint_of(const dgram_peer_t *peer)
{
    dgram_peer_owner_t *owner = peer->owner;
    return owner != NULL ? DGRAM_CONTAINER(owner, mca_btl_dgram_endpoint_t, owner) : NULL;
}

void mca_btl_dgram_endpoint_free(dgram_peer_owner_t *owner);

#endif
