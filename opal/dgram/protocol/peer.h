/* SPDX-License-Identifier: BSD-3-Clause */

/* A peer: another process, with a stream each way of each kind, and the paths that carry them. */
#ifndef DGRAM_PEER_H
#define DGRAM_PEER_H

#include "opal/dgram/protocol/node.h"
#include "opal/dgram/protocol/path.h"

#include <assert.h>

/* All from DGRAM_PEER_SILENT on are causes of loss, and final. */
typedef enum __attribute__((packed)) dgram_peer_state {
    DGRAM_PEER_OPEN,
    DGRAM_PEER_FINISHED, /* it said goodbye, which is a loss only if more is wanted of it */
    DGRAM_PEER_SILENT,
    DGRAM_PEER_UNREACHABLE,
    DGRAM_PEER_GAVE_US_UP,
    DGRAM_PEER_HAD_NO_MEMORY, /* and so gave us up */
    DGRAM_PEER_GONE,
    DGRAM_PEER_MALFORMED,
    DGRAM_PEER_NO_MEMORY,
} dgram_peer_state_t;

typedef enum __attribute__((packed)) dgram_search {
    DGRAM_SEARCH_NOT_BEGUN,
    DGRAM_SEARCH_LIKELY,
    DGRAM_SEARCH_ALL,
} dgram_search_t;

struct dgram_peer {
    uint64_t key; /* first, so that a key alone can stand for a peer in a search */
    uint64_t name;
    dgram_node_t *node;
    struct dgram_peer_owner *_Atomic owner; /* for the layer above */
    uint32_t handle;
    uint32_t our_handle; /* at the peer; DGRAM_HANDLES_MAX until it tells us */

    uint8_t *contact; /* in wire form; NULL while the peer is known only from its probes */
    dgram_list_t paths;
    dgram_path_t *favourite; /* carries small messages; NULL if no path is in use */
    dgram_peer_state_t state;
    dgram_search_t search;
    uint16_t contact_bytes;
    uint8_t paths_in_use;
    bool same_host;
    bool reachable; /* a path to it, or to its host, has worked */
    bool sought;    /* a path is wanted even with nothing to send; silence is then no loss */

    bool waiting; /* as last seen by liveness.c */
    bool urgent;  /* which list `queue_link` is on, if any */
    uint8_t credit_requests;
    uint8_t next_stream;
    uint32_t await_round; /* 0 if it is not awaited */
    dgram_sender_t sender;
    dgram_time_t quiet_since;
    dgram_time_t data_sent_at;
    dgram_timer_t timer;
    dgram_list_t queue_link;
    dgram_list_t lost_link;

    dgram_list_t resends; /* dgram_run_t */
    dgram_duplex_t messages;
    dgram_duplex_t *one_sided; /* the node's unused stream, until there is traffic on it */
};

/* The peer with this key, or NULL. */
dgram_peer_t *dgram_peer_find(const dgram_node_t *node, uint64_t key);

/* The same, made if it is new. NULL for want of memory. */
dgram_peer_t *dgram_peer_get(dgram_node_t *node, uint64_t key, uint64_t name);

/* The peer that published `contact`. NULL if that is unreadable, or for want of memory. */
dgram_peer_t *dgram_peer_introduce(dgram_node_t *node, uint64_t name, const uint8_t *contact,
                                   size_t contact_bytes, bool same_host);

/* Call before a stream is written to. For want of memory, it loses the peer and returns false. */
bool dgram_peer_open_stream(dgram_peer_t *peer, dgram_stream_t stream);

/* Whether a body of this size would be copied, so that its send finishes without an ACK. */
bool dgram_peer_would_copy(const dgram_peer_t *peer, dgram_stream_t stream, size_t body_bytes);

/*
 * Queues a message, which leaves at the next output. `send` always ends up on the node's `finished`
 * list, dropped if the peer is lost. Without one, the body is copied.
 */
void dgram_peer_send(dgram_peer_t *peer, dgram_stream_t stream, const dgram_outgoing_t *message,
                     dgram_send_t *send);

/* Takes a message off whatever list it is on, frees it and returns its credit. */
void dgram_message_release(dgram_message_t *message);

/* Drops all that is under way with a peer that is not yet lost, and lists it if this loses it. */
void dgram_peer_end(dgram_peer_t *peer, dgram_peer_state_t state);

/* Frees the peers, the messages in the inboxes, and all else that the node holds. */
void dgram_peers_destroy(dgram_node_t *node);

/* Has the next output look at the peer; first of all, if it may owe an ACK. */
void dgram_peer_wake(dgram_peer_t *peer);
void dgram_peer_wake_urgently(dgram_peer_t *peer);

/* Bytes that are to be resent or that credit allows to be sent. */
uint64_t dgram_peer_backlog(const dgram_peer_t *peer);

static inline bool dgram_peer_lost(const dgram_peer_t *peer)
{
    return peer->state >= DGRAM_PEER_SILENT;
}

/* How many streams, from the first, are open. The others may only be read. */
static inline unsigned dgram_peer_open_streams(const dgram_peer_t *peer)
{
    return peer->one_sided == &peer->node->unused_stream ? 1 : DGRAM_STREAMS;
}

static inline const dgram_duplex_t *dgram_peer_view(const dgram_peer_t *peer, unsigned stream)
{
    return stream == DGRAM_STREAM_MESSAGES ? &peer->messages : peer->one_sided;
}

static inline dgram_duplex_t *dgram_peer_stream(dgram_peer_t *peer, unsigned stream)
{
    assert(stream < dgram_peer_open_streams(peer));
    return stream == DGRAM_STREAM_MESSAGES ? &peer->messages : peer->one_sided;
}

/* Whether anything queued is yet to be acknowledged. */
static inline bool dgram_peer_has_data(const dgram_peer_t *peer)
{
    return peer->messages.outbound.acked != peer->messages.outbound.end ||
           peer->one_sided->outbound.acked != peer->one_sided->outbound.end;
}

#endif
