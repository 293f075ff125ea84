/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lost peers: what btl/dgram offers to coll/dgram, which lives in the same shared object.
 *
 * Once a peer is lost the BTL delivers nothing more from it, and drops every descriptor for it,
 * queued or new, without a callback and without touching the user's buffer again. Every function
 * here is thread-safe.
 */
#ifndef MCA_BTL_DGRAM_LOSS_H
#define MCA_BTL_DGRAM_LOSS_H

#include "opal_config.h"

#include "opal/datatype/opal_convertor.h"
#include "opal/util/proc.h"

#include <stdbool.h>

#define MCA_BTL_DGRAM_TICK_MS 100

typedef struct mca_btl_dgram_loss {
    opal_process_name_t peer;
    const char *summary; /* one line that names the peer, its host and the cause */
} mca_btl_dgram_loss_t;

/*
 * Both callbacks run inside opal_progress(), in one thread at a time, with no lock of dgram's held
 * and while no BTL receive or completion callback of dgram's is running in any thread.
 */
typedef struct mca_btl_dgram_listener {
    /* Every MCA_BTL_DGRAM_TICK_MS while the application drives progress. */
    void (*tick)(void);
    /* Once per peer, after all that it sent in order was delivered. `loss` lives until finalize. */
    void (*lost)(const mca_btl_dgram_loss_t *loss);
} mca_btl_dgram_listener_t;

/* Whether dgram was selected and may carry traffic. Settled before MPI_COMM_WORLD's collectives. */
bool mca_btl_dgram_in_use(void);

/*
 * Has `function` called in MPI_Init, once mca_btl_dgram_in_use() is settled and before the PML has
 * any communicator or request; and again with new peers, until there is a listener. Not
 * thread-safe: it is for the moment when the object is loaded.
 */
void mca_btl_dgram_call_at_start(void (*function)(void));

/* With no listener, the default, a loss ends the job. NULL takes the listener away. */
void mca_btl_dgram_listen(const mca_btl_dgram_listener_t *listener);

/*
 * Says that something waits on the peer behind `endpoint`, which must be a send endpoint of
 * dgram's. The peer is then probed, and lost after peer_timeout of silence. The wait lapses unless
 * it is repeated at every tick; time in which the application drives no progress is no lapse.
 * A peer that has finalized is lost at once, unless it `may_finalize`, as under a wildcard receive.
 */
struct mca_btl_base_endpoint_t;
void mca_btl_dgram_await(struct mca_btl_base_endpoint_t *endpoint, bool may_finalize);

/*
 * Cuts a transfer with a live peer loose from the user's buffer, which is not touched again. The
 * rest of a send is withheld, so its receive never completes; the rest of a receive is thrown away.
 * Only for a listener's callbacks. The convertor must never be used for another transfer.
 */
void mca_btl_dgram_detach_send(struct mca_btl_base_endpoint_t *endpoint,
                               opal_convertor_t *convertor);
void mca_btl_dgram_detach_receive(opal_convertor_t *convertor);

/* Whether `module` is dgram's send module. */
struct mca_btl_base_module_t;
bool mca_btl_dgram_is_send_module(const struct mca_btl_base_module_t *module);

/*
 * Call before ending the job. Open MPI 5's mpirun lets the jobs that it has spawned run on, and
 * they may wait for it in the runtime for ever.
 */
void mca_btl_dgram_end_children(void);

/* Ends the job with the full message: both ranks, hosts, addresses, the cause and what to check. */
_Noreturn void mca_btl_dgram_abort(const mca_btl_dgram_loss_t *loss);

#endif
