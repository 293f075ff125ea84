/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_endpoint.h"

#include "opal/mca/btl/dgram/btl_dgram_fallback.h"
#include "opal/mca/btl/dgram/btl_dgram_modex.h"

#include "opal/dgram/transport/survey.h"

#include <inttypes.h>
#include <pthread.h>

#define CONTACT_KEY "btl.dgram.contact"

static pthread_mutex_t endpoints_lock = PTHREAD_MUTEX_INITIALIZER;

bool mca_btl_dgram_endpoint_publish(void)
{
    uint8_t contact[DGRAM_CONTACT_MAX_BYTES];
    size_t length = dgram_transport_contact(mca_btl_dgram_transport, contact);
    return mca_btl_dgram_modex_put(CONTACT_KEY, contact, length);
}

void mca_btl_dgram_write_label(opal_process_name_t name, dgram_text_t *label)
{
    char *host = mca_btl_dgram_host_of(opal_proc_for_name(name));
    dgram_text_add(label, "rank %" PRIu32 "%s on %s", name.vpid,
                   name.jobid == OPAL_PROC_MY_NAME.jobid ? "" : " of a connected job",
                   host != NULL ? host : "an unknown host");
    free(host);
}

static mca_btl_dgram_endpoint_t *make_endpoint(dgram_peer_t *peer, const dgram_text_t *label)
{
    mca_btl_dgram_endpoint_t *endpoint = malloc(sizeof *endpoint + label->length + 1);
    if (endpoint == NULL) {
        return NULL;
    }
    *endpoint = (mca_btl_dgram_endpoint_t){.owner.label = endpoint->label,
                                           .peer = peer,
                                           .loss.peer = mca_btl_dgram_unpack_name(peer->name)};
    memcpy(endpoint->label, label->chars, label->length + 1);
    peer->owner = &endpoint->owner;
    return endpoint;
}

mca_btl_dgram_endpoint_t *mca_btl_dgram_endpoint_for_peer(dgram_peer_t *peer)
{
    dgram_text_t label = {0};
    mca_btl_dgram_write_label(mca_btl_dgram_unpack_name(peer->name), &label);
    pthread_mutex_lock(&endpoints_lock);
    mca_btl_dgram_endpoint_t *endpoint =
        peer->owner != NULL ? mca_btl_dgram_endpoint_of(peer) : make_endpoint(peer, &label);
    pthread_mutex_unlock(&endpoints_lock);
    return endpoint;
}

static void report_other_version(opal_process_name_t name, unsigned version)
{
    dgram_text_t label = {0};
    mca_btl_dgram_write_label(name, &label);
    opal_show_help(MCA_BTL_DGRAM_HELP, "other version", true, opal_process_info.nodename,
                   DGRAM_WIRE_VERSION, label.chars, (int)version);
}

/* To decline here would leave the peer using dgram, and this rank another BTL. */
static mca_btl_dgram_endpoint_t *introduce(const opal_proc_t *proc, const uint8_t *contact,
                                           size_t length)
{
    if (contact[0] != DGRAM_WIRE_VERSION) {
        report_other_version(proc->proc_name, contact[0]);
        return NULL;
    }
    dgram_peer_t *peer =
        dgram_transport_introduce(mca_btl_dgram_transport, mca_btl_dgram_pack_name(proc->proc_name),
                                  contact, length, OPAL_PROC_ON_LOCAL_NODE(proc->proc_flags));
    mca_btl_dgram_endpoint_t *endpoint =
        peer != NULL ? mca_btl_dgram_endpoint_for_peer(peer) : NULL;
    if (endpoint == NULL) {
        mca_btl_dgram_modex_fail("memory ran out, or a peer's addresses cannot be read");
    }
    if (mca_btl_dgram_fallback_vouches_for(proc)) {
        dgram_survey_vouch(mca_btl_dgram_transport, peer);
    }
    return endpoint;
}

mca_btl_dgram_endpoint_t *mca_btl_dgram_endpoint_for_proc(opal_proc_t *proc)
{
    size_t length = 0;
    uint8_t *contact = mca_btl_dgram_modex_get(proc->proc_name, CONTACT_KEY, &length);
    bool usable = contact != NULL && mca_btl_dgram_fallback_allows(proc);
    mca_btl_dgram_endpoint_t *endpoint = usable ? introduce(proc, contact, length) : NULL;
    free(contact);
    return endpoint;
}

void mca_btl_dgram_endpoint_free(dgram_peer_owner_t *owner)
{
    mca_btl_dgram_endpoint_t *endpoint = DGRAM_CONTAINER(owner, mca_btl_dgram_endpoint_t, owner);
    free((char *)endpoint->loss.summary);
    free(endpoint);
}
