/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/protocol/timers.h"

#include <stdlib.h>

bool dgram_timers_reserve(dgram_timers_t *timers, size_t capacity)
{
    dgram_timer_t **heap = reallocarray(timers->heap, capacity, sizeof(dgram_timer_t *));
    if (heap == NULL) {
        return false;
    }
    timers->heap = heap;
    return true;
}

void dgram_timers_free(dgram_timers_t *timers)
{
    free(timers->heap);
    *timers = (dgram_timers_t){0};
}

static void place(dgram_timers_t *timers, dgram_timer_t *timer, size_t slot)
{
    timers->heap[slot] = timer;
    timer->slot = slot;
}

void dgram_timers_hasten(dgram_timers_t *timers, dgram_timer_t *timer, dgram_time_t deadline)
{
    if (deadline >= timer->deadline) {
        return;
    }
    size_t slot = timer->deadline == DGRAM_NEVER ? timers->count++ : timer->slot;
    timer->deadline = deadline;
    while (slot > 0 && timers->heap[(slot - 1) / 2]->deadline > deadline) {
        place(timers, timers->heap[(slot - 1) / 2], slot);
        slot = (slot - 1) / 2;
    }
    place(timers, timer, slot);
}

dgram_timer_t *dgram_timers_pop(dgram_timers_t *timers)
{
    dgram_timer_t **heap = timers->heap;
    dgram_timer_t *earliest = heap[0];
    dgram_timer_t *moved = heap[--timers->count];
    size_t slot = 0;
    for (size_t child = 1; child < timers->count; child = 2 * slot + 1) {
        if (child + 1 < timers->count && heap[child + 1]->deadline < heap[child]->deadline) {
            child++;
        }
        if (heap[child]->deadline >= moved->deadline) {
            break;
        }
        place(timers, heap[child], slot);
        slot = child;
    }
    place(timers, moved, slot);
    earliest->deadline = DGRAM_NEVER;
    return earliest;
}
