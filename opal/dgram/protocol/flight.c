/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/flight.h"

#include <assert.h>

#define REORDERING_PACKETS 3
#define REORDERING_STEPS_MAX 8

void dgram_flight_init(dgram_flight_t *flight)
{
    *flight = (dgram_flight_t){.next_number = DGRAM_FIRST_PACKET,
                               .largest_acked = DGRAM_FIRST_PACKET - 1};
    dgram_list_init(&flight->runs);
}

void dgram_verdict_init(dgram_verdict_t *verdict)
{
    *verdict = (dgram_verdict_t){0};
    dgram_list_init(&verdict->lost);
}

bool dgram_flight_add(dgram_flight_t *flight, dgram_pool_t *pool, const dgram_run_t *run)
{
    dgram_run_t *record = dgram_pool_get(pool, sizeof *record);
    if (record == NULL) {
        return false;
    }
    *record = *run;
    record->first = flight->next_number;
    dgram_list_append(&flight->runs, &record->link);
    flight->next_number += run->packets;
    flight->packets += run->packets;
    flight->bytes += run->length;
    flight->last_sent_at = run->sent_at;
    return true;
}

void dgram_flight_add_ping(dgram_flight_t *flight, dgram_time_t now)
{
    flight->next_number++;
    flight->last_sent_at = now;
}

static void land(dgram_flight_t *flight, const dgram_run_t *run)
{
    assert(flight->packets >= run->packets && flight->bytes >= run->length);
    flight->packets -= run->packets;
    flight->bytes -= run->length;
}

/* Cuts the first `packets` off `run`, and returns them. */
static dgram_run_t cut_front(dgram_run_t *run, uint32_t packets)
{
    dgram_run_t front = *run;
    front.packets = packets;
    front.length = (uint32_t)dgram_min((uint64_t)packets * run->step, run->length);
    run->first += packets;
    run->packets -= packets;
    run->offset += front.length;
    run->length -= front.length;
    return front;
}

static void settle_front(dgram_flight_t *flight, dgram_run_t *run, uint32_t packets,
                         dgram_verdict_t *verdict)
{
    dgram_run_t front = cut_front(run, packets);
    land(flight, &front);
    verdict->acked_bytes += front.length;
    verdict->acked_stream_data |= front.stream != DGRAM_STREAM_FILLER;
    if (front.length >= front.step) {
        verdict->acked_packet_bytes =
            (uint16_t)dgram_max(verdict->acked_packet_bytes, front.packet_bytes);
    }
    if (front.first + packets - 1 == flight->largest_acked) {
        verdict->newest_sent_at = front.sent_at;
    }
}

/* Gives the first `packets` a record of their own. Without one, all of the run will be resent. */
static bool split_front(dgram_run_t *run, dgram_pool_t *pool, uint32_t packets)
{
    dgram_run_t *front = dgram_pool_get(pool, sizeof *front);
    if (front == NULL) {
        return false;
    }
    *front = cut_front(run, packets);
    dgram_list_insert_after(run->link.prev, &front->link);
    return true;
}

/* Applies the ranges below `range_count`, oldest first. Returns how many later runs may need. */
static unsigned settle_run(dgram_flight_t *flight, dgram_pool_t *pool, dgram_run_t *run,
                           const dgram_ack_t *ack, unsigned range_count, dgram_verdict_t *verdict)
{
    while (range_count > 0 && run->packets > 0) {
        const dgram_range_t *range = &ack->range[range_count - 1];
        if (dgram_number_before(range->last, run->first)) {
            range_count--;
        } else if (dgram_number_before(run->first, range->first)) {
            uint32_t missing = range->first - run->first;
            if (missing >= run->packets || !split_front(run, pool, missing)) {
                break;
            }
        } else {
            uint32_t packets = (uint32_t)dgram_min(range->last - run->first + 1, run->packets);
            settle_front(flight, run, packets, verdict);
        }
    }
    if (run->packets == 0) {
        dgram_run_free(run, pool);
    }
    return range_count;
}

static void notice_reordering(dgram_flight_t *flight, const dgram_ack_t *ack,
                              dgram_verdict_t *verdict)
{
    for (unsigned i = 0; flight->watching_last_lost && i < ack->range_count; i++) {
        const dgram_range_t *range = &ack->range[i];
        if (flight->last_lost - range->first <= range->last - range->first) {
            flight->reordering = (uint8_t)dgram_min(flight->reordering + 1U, REORDERING_STEPS_MAX);
            flight->watching_last_lost = false;
            verdict->lost_turned_up = true;
        }
    }
}

void dgram_flight_acknowledge(dgram_flight_t *flight, dgram_pool_t *pool, const dgram_ack_t *ack,
                              dgram_verdict_t *verdict)
{
    if (ack->range_count > 0 && dgram_number_before(flight->largest_acked, ack->range[0].last)) {
        flight->largest_acked = ack->range[0].last;
        if (!dgram_flight_open(flight)) {
            verdict->newest_sent_at = flight->last_sent_at;
        }
    }
    assert(dgram_number_before(flight->largest_acked, flight->next_number));
    notice_reordering(flight, ack, verdict);
    unsigned range_count = ack->range_count;
    DGRAM_LIST_FOREACH (link, &flight->runs) {
        range_count = settle_run(flight, pool, dgram_run_of(link), ack, range_count, verdict);
        if (range_count == 0) {
            break;
        }
    }
}

static bool overtaken(const dgram_flight_t *flight, const dgram_run_t *run)
{
    return dgram_number_before(run->first, flight->largest_acked);
}

static dgram_time_t overdue_at(const dgram_flight_t *flight, const dgram_run_t *run,
                               const dgram_rtt_t *rtt)
{
    dgram_time_t round_trip = dgram_max(rtt->latest, rtt->smoothed);
    return run->sent_at + round_trip + round_trip * (1U + 2U * flight->reordering) / 8;
}

void dgram_flight_detect_loss(dgram_flight_t *flight, const dgram_rtt_t *rtt, dgram_time_t now,
                              dgram_verdict_t *verdict)
{
    uint32_t tolerance = (uint32_t)REORDERING_PACKETS << flight->reordering;
    DGRAM_LIST_FOREACH (link, &flight->runs) {
        dgram_run_t *run = dgram_run_of(link);
        if (!overtaken(flight, run) || (flight->largest_acked - run->first < tolerance &&
                                        now < overdue_at(flight, run, rtt))) {
            break;
        }
        flight->last_lost = run->first;
        flight->watching_last_lost = true;
        land(flight, run);
        dgram_list_remove(link);
        dgram_list_append(&verdict->lost, link);
    }
}

dgram_time_t dgram_flight_loss_time(const dgram_flight_t *flight, const dgram_rtt_t *rtt)
{
    if (dgram_list_empty(&flight->runs)) {
        return DGRAM_NEVER;
    }
    const dgram_run_t *oldest = dgram_run_of(flight->runs.next);
    return overtaken(flight, oldest) ? overdue_at(flight, oldest, rtt) : DGRAM_NEVER;
}

void dgram_flight_abandon(dgram_flight_t *flight, dgram_list_t *runs)
{
    dgram_list_move_all(runs, &flight->runs);
    flight->bytes = 0;
    flight->packets = 0;
}
