/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/dgram/fabric/ranking.h"

#include "opal/dgram/fabric/filter.h"

#include <hwloc.h>
#include <limits.h>

static bool several_cards(const dgram_candidate_t *candidates, size_t count)
{
    const char *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const dgram_rail_traits_t *traits = &candidates[i].traits;
        if (traits->loopback) {
            continue;
        }
        if (first != NULL && !dgram_same_card(first, traits->name)) {
            return true;
        }
        first = traits->name;
    }
    return false;
}

/* The processors in the smallest part of the machine that holds both the card and the binding. */
static unsigned distance(hwloc_topology_t topology, hwloc_const_cpuset_t binding, const char *name)
{
    hwloc_obj_t device = NULL;
    while ((device = hwloc_get_next_osdev(topology, device)) != NULL) {
        if (device->name == NULL || !dgram_same_card(device->name, name)) {
            continue;
        }
        for (hwloc_obj_t part = device->parent; part != NULL; part = part->parent) {
            if (part->cpuset != NULL && hwloc_bitmap_isincluded(binding, part->cpuset)) {
                return (unsigned)hwloc_bitmap_weight(part->cpuset);
            }
        }
    }
    return UINT_MAX;
}

static void measure_distances(dgram_candidate_t *candidates, size_t count,
                              hwloc_topology_t topology)
{
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    if (binding != NULL && hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) == 0) {
        for (size_t i = 0; i < count; i++) {
            candidates[i].distance = distance(topology, binding, candidates[i].traits.name);
        }
    }
    hwloc_bitmap_free(binding);
}

static bool better(const dgram_candidate_t *a, const dgram_candidate_t *b)
{
    if (a->traits.loopback != b->traits.loopback) {
        return b->traits.loopback;
    }
    if (a->traits.megabits != b->traits.megabits) {
        return a->traits.megabits > b->traits.megabits;
    }
    if (a->distance != b->distance) {
        return a->distance < b->distance;
    }
    return a->traits.family < b->traits.family;
}

void dgram_rank_candidates(dgram_candidate_t *candidates, size_t count,
                           struct hwloc_topology *(*load_topology)(void))
{
    hwloc_topology_t topology =
        load_topology != NULL && several_cards(candidates, count) ? load_topology() : NULL;
    if (topology != NULL) {
        measure_distances(candidates, count, topology);
    }
    /* An insertion sort, because qsort() need not keep the order of equals. */
    for (size_t sorted = 1; sorted < count; sorted++) {
        dgram_candidate_t next = candidates[sorted];
        size_t place = sorted;
        for (; place > 0 && better(&next, &candidates[place - 1]); place--) {
            candidates[place] = candidates[place - 1];
        }
        candidates[place] = next;
    }
}
