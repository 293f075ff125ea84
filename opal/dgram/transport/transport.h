/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The transport: the protocol joined to the fabric, with a clock, a lock and a background thread.
 * Every function but open and close is thread-safe.
 */
#ifndef DGRAM_TRANSPORT_H
#define DGRAM_TRANSPORT_H

#include "opal/dgram/fabric/rail.h"
#include "opal/dgram/protocol/peer.h"

#define DGRAM_TICK (100 * DGRAM_MS)

typedef struct dgram_transport dgram_transport_t;

/* What the caller may set a peer's `owner` to, at any time. It must outlive the transport. */
typedef struct dgram_peer_owner {
    const char *label; /* such as "rank 3 on node07" */
} dgram_peer_owner_t;

typedef struct dgram_transport_config {
    dgram_fabric_config_t fabric;
    uint64_t name;             /* its low 32 bits are the rank, for messages */
    dgram_time_t peer_timeout; /* DGRAM_NEVER for never */
    dgram_time_t connect_timeout;
    dgram_time_t report_interval;                     /* 0 for no reports */
    void (*report)(const dgram_counters_t *counters); /* runs in the background thread */
    void (*free_owner)(dgram_peer_owner_t *owner);    /* at close, for each; may be NULL */
} dgram_transport_config_t;

/* Progress calls these in one thread at a time, with no lock held. They may send. */
typedef struct dgram_handler {
    void (*received)(dgram_message_t *message);
    void (*finished)(dgram_send_t *send);
    void (*lost)(dgram_peer_t *peer); /* after all that it sent in order */
    void (*tick)(void);               /* every DGRAM_TICK */
} dgram_handler_t;

dgram_open_status_t dgram_transport_open(const dgram_transport_config_t *config,
                                         dgram_transport_t **transport, dgram_text_t *why);

/*
 * Waits until all that was sent has been acknowledged or given up, says goodbye, and stops the
 * background thread. Each send that was not yet reported goes to `discard`, and each such
 * lost peer to `lost`.
 */
void dgram_transport_drain(dgram_transport_t *transport, void (*discard)(dgram_send_t *send),
                           void (*lost)(dgram_peer_t *peer));
void dgram_transport_close(dgram_transport_t *transport);

/* What to publish. `out` holds DGRAM_CONTACT_MAX_BYTES. Returns the length. */
size_t dgram_transport_contact(const dgram_transport_t *transport, uint8_t *out);

/* Sends nothing. NULL if the contact is unreadable, or for want of memory. */
dgram_peer_t *dgram_transport_introduce(dgram_transport_t *transport, uint64_t name,
                                        const uint8_t *contact, size_t contact_bytes,
                                        bool same_host);

/* Posts the message now and returns true, or does nothing. */
bool dgram_transport_send_now(dgram_transport_t *transport, dgram_peer_t *peer,
                              const dgram_outgoing_t *message);

/*
 * Sends at once, unless the message is part of a burst, which the next progress flushes. If
 * `may_finish` is set and it returns true, the send is over; otherwise progress will report it.
 */
bool dgram_transport_send(dgram_transport_t *transport, dgram_peer_t *peer,
                          const dgram_outgoing_t *message, dgram_send_t *send, bool may_finish);

/*
 * Copies the bodies of all messages that are queued for the peer, whose memory is then not read
 * again. For want of memory it loses the peer, to the same effect.
 */
void dgram_transport_copy_queued(dgram_transport_t *transport, dgram_peer_t *peer);

/* Returns the number of events. */
int dgram_transport_progress(dgram_transport_t *transport, const dgram_handler_t *handler);

/*
 * Says that something waits on the peer. It lapses unless it is repeated at every tick. A peer that
 * has said goodbye is lost by it, unless the wait is `wildcard`: one that others could end as well.
 */
void dgram_transport_await(dgram_transport_t *transport, dgram_peer_t *peer, bool wildcard);

dgram_counters_t dgram_transport_counters(dgram_transport_t *transport);

#endif
