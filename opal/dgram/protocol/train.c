/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/train.h"

#include "opal/dgram/protocol/admission.h"
#include "opal/dgram/protocol/control.h"

/* Often enough to keep ob1's pipeline of three fragments from running dry. */
#define AWAITED_PROMPT_BYTES (240 * DGRAM_KIB)

typedef struct train {
    dgram_peer_t *peer;
    dgram_path_t *path;
    dgram_time_t now;
    uint8_t *end;
    uint8_t *last_packet;
    dgram_header_t last_header;
    size_t bytes; /* of payload so far */
    size_t bytes_max;
    size_t packets;
    size_t packets_max;
    bool urgent;  /* more can be sent only after its ACK */
    bool awaited; /* a send may be waiting for its ACK */
} train_t;

/* A stretch of a stream that could go next. */
typedef struct cargo {
    uint8_t stream;
    uint64_t offset;
    uint64_t length;
    dgram_run_t *resend;
} cargo_t;

void dgram_train_trim_resends(dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->resends) {
        dgram_run_t *run = dgram_run_of(link);
        uint64_t acked = run->stream == DGRAM_STREAM_FILLER
                             ? UINT64_MAX
                             : dgram_peer_view(peer, run->stream)->outbound.acked;
        uint64_t known = dgram_min(dgram_excess(acked, run->offset), run->length);
        run->offset += known;
        run->length -= (uint32_t)known;
        if (run->length > 0) {
            break;
        }
        dgram_run_free(run, &peer->node->send_pool);
    }
}

static cargo_t next_cargo(dgram_peer_t *peer)
{
    dgram_train_trim_resends(peer);
    if (!dgram_list_empty(&peer->resends)) {
        dgram_run_t *run = dgram_run_of(peer->resends.next);
        return (cargo_t){run->stream, run->offset, run->length, run};
    }
    /* The streams take turns, so that neither starves the other. */
    uint8_t stream = peer->next_stream;
    if (dgram_outbound_sendable(&dgram_peer_view(peer, stream)->outbound) == 0) {
        stream ^= 1U;
    }
    const dgram_outbound_t *outbound = &dgram_peer_view(peer, stream)->outbound;
    return (cargo_t){stream, outbound->sent, dgram_outbound_sendable(outbound), NULL};
}

/* Writes `run`'s packets, whose payloads start `lead_bytes` after their headers. */
static void write_packets(train_t *train, const dgram_run_t *run, size_t lead_bytes)
{
    dgram_header_t header = dgram_control_header(train->peer, train->path, DGRAM_PACKET_DATA);
    header.number = train->path->flight.next_number - 1;
    header.flags = (lead_bytes > 0 ? DGRAM_FLAG_HAS_ACK : 0) |
                   (run->stream == DGRAM_STREAM_ONE_SIDED ? DGRAM_FLAG_ONE_SIDED : 0) |
                   (run->stream == DGRAM_STREAM_FILLER ? DGRAM_FLAG_FILLER : 0);
    for (size_t done = 0; done < run->length; done += run->step) {
        size_t length = dgram_min(run->step, run->length - done);
        header.number++;
        header.offset = run->offset + done;
        train->last_packet = train->end;
        uint8_t *payload = dgram_header_write(train->end, &header) + lead_bytes;
        if (run->stream == DGRAM_STREAM_FILLER) {
            memset(payload, 0, length);
        } else {
            dgram_outbound_read(&dgram_peer_stream(train->peer, run->stream)->outbound,
                                header.offset, payload, length);
        }
        train->end = payload + length;
    }
    train->last_header = header;
    train->bytes += run->length;
    train->packets += run->packets;
}

static void mark_loaded(train_t *train, const cargo_t *cargo, const dgram_run_t *run)
{
    dgram_node_t *node = train->peer->node;
    if (run->stream == DGRAM_STREAM_FILLER) {
        return;
    }
    node->counters.packets_sent += run->packets;
    if (cargo->resend != NULL) {
        cargo->resend->offset += run->length;
        cargo->resend->length -= run->length;
        node->counters.packets_resent += run->packets;
        train->awaited |=
            dgram_outbound_has_borrowed(&dgram_peer_view(train->peer, run->stream)->outbound);
        return;
    }
    dgram_outbound_t *outbound = &dgram_peer_stream(train->peer, run->stream)->outbound;
    uint64_t end = run->offset + run->length;
    train->urgent |= end == outbound->limit;
    train->awaited |= dgram_outbound_has_borrowed(outbound);
    dgram_outbound_mark_sent(outbound, end, &node->finished[run->stream]);
    train->peer->next_stream = run->stream ^ 1U;
}

/* Loads as much of `cargo` as fits, or one packet of it behind an ACK. False for want of memory. */
static bool load(train_t *train, const cargo_t *cargo, bool with_ack)
{
    dgram_path_t *path = train->path;
    size_t lead_bytes = 0;
    if (with_ack) {
        uint8_t *ack = train->end + DGRAM_HEADER_BYTES;
        lead_bytes = (size_t)(dgram_control_write_ack(ack, train->peer, path, train->now) - ack);
    }
    size_t step = dgram_path_payload_bytes(path) - lead_bytes;
    size_t packets_max = with_ack ? 1 : train->packets_max - train->packets;
    size_t length =
        dgram_min(cargo->length, dgram_min(train->bytes_max - train->bytes, packets_max * step));
    dgram_run_t run = {.offset = cargo->offset,
                       .sent_at = train->now,
                       .packets = (uint32_t)((length + step - 1) / step),
                       .length = (uint32_t)length,
                       .step = (uint16_t)dgram_min(step, length),
                       .packet_bytes =
                           (uint16_t)(DGRAM_HEADER_BYTES + lead_bytes + dgram_min(step, length)),
                       .stream = cargo->stream};
    write_packets(train, &run, lead_bytes);
    mark_loaded(train, cargo, &run);
    return dgram_flight_add(&path->flight, &train->peer->node->send_pool, &run);
}

/* Only the last packet of a train may be short. */
static bool can_grow(const train_t *train)
{
    return train->packets == 0 ||
           (train->packets < train->packets_max && train->bytes < train->bytes_max &&
            train->end - train->last_packet == train->path->mtu.bytes);
}

static bool load_all(train_t *train, bool filler)
{
    if (filler) {
        return load(train, &(cargo_t){.stream = DGRAM_STREAM_FILLER, .length = train->bytes_max},
                    false);
    }
    bool with_ack = train->path->receipts.ack_at != DGRAM_NEVER;
    for (; can_grow(train); with_ack = false) {
        cargo_t cargo = next_cargo(train->peer);
        if (cargo.length == 0) {
            break;
        }
        if (!load(train, &cargo, with_ack)) {
            return false;
        }
    }
    return true;
}

static void end_burst(dgram_peer_t *peer)
{
    DGRAM_LIST_FOREACH (link, &peer->paths) {
        dgram_path_of(link)->burst_shares = 0;
    }
}

static void flag_last_packet(train_t *train, const dgram_channel_limits_t *limits)
{
    dgram_path_t *path = train->path;
    bool last = dgram_peer_backlog(train->peer) == 0;
    if (last) {
        train->last_header.flags |= DGRAM_FLAG_LAST;
        end_burst(train->peer);
    }
    train->urgent |=
        train->awaited && (last || path->unprompted_bytes + train->bytes >= AWAITED_PROMPT_BYTES);
    /* Rates, by which trains are shared out among paths, are measured by prompt ACKs. */
    train->urgent |=
        train->peer->paths_in_use > 1 && path->flight.bytes >= DGRAM_GAUGE_FLIGHT_MIN_BYTES;
    train->last_header.flags |= dgram_admission_train_sent(
        path, limits, train->bytes, train->packets, train->urgent, train->now);
    dgram_header_write(train->last_packet, &train->last_header);
}

bool dgram_train_send(dgram_peer_t *peer, const dgram_choice_t *choice, dgram_time_t now)
{
    dgram_path_t *path = choice->path;
    dgram_control_probe_mtu(peer, path, now);
    uint8_t *start = dgram_control_reserve(peer, path, DGRAM_DATA_CHANNEL);
    if (start == NULL) {
        return false;
    }
    const dgram_channel_limits_t *limits = &peer->node->config.limits[path->local.rail];
    size_t payload = dgram_path_payload_bytes(path);
    /* An ACK in the first packet pushes payload into one packet more, if the windows allow. */
    size_t packets_admitted = choice->bytes / payload + (choice->bytes % payload != 0 ? 2 : 0);
    train_t train = {.peer = peer,
                     .path = path,
                     .now = now,
                     .end = start,
                     .bytes_max = choice->bytes,
                     .packets_max = dgram_min(dgram_min(limits->train_packets, packets_admitted),
                                              limits->train_bytes / path->mtu.bytes)};
    if (!load_all(&train, choice->filler)) {
        dgram_peer_end(peer, DGRAM_PEER_NO_MEMORY);
        return true;
    }
    flag_last_packet(&train, limits);
    size_t length = (size_t)(train.end - start);
    dgram_control_post(peer, path, DGRAM_DATA_CHANNEL, length, dgram_min(length, path->mtu.bytes));
    peer->data_sent_at = now;
    if (path->last_flags != 0) {
        peer->node->prompted_at = now;
    }
    return true;
}
