/* SPDX-License-Identifier: BSD-3-Clause */

/* Intrusive, circular, doubly linked lists. A link that is on no list points at itself. */
#ifndef DGRAM_LIST_H
#define DGRAM_LIST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct dgram_list {
    struct dgram_list *next;
    struct dgram_list *prev;
} dgram_list_t;

#define DGRAM_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The body may remove `link` itself, but no other. */
#define DGRAM_LIST_FOREACH(link, list)                                                        \
    for (dgram_list_t * (link) = (list)->next, *link##_next = (link)->next; (link) != (list); \
         (link) = link##_next, link##_next = (link)->next)

static inline void dgram_list_init(dgram_list_t *list)
{
    list->next = list;
    list->prev = list;
}

static inline bool dgram_list_empty(const dgram_list_t *list)
{
    return list->next == list;
}

static inline void dgram_list_insert_after(dgram_list_t *place, dgram_list_t *link)
{
    link->prev = place;
    link->next = place->next;
    place->next->prev = link;
    place->next = link;
}

static inline void dgram_list_append(dgram_list_t *list, dgram_list_t *link)
{
    dgram_list_insert_after(list->prev, link);
}

/* Harmless on a link that is on no list. */
static inline void dgram_list_remove(dgram_list_t *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
    dgram_list_init(link);
}

/* Moves all of `from` to the end of `to`. */
static inline void dgram_list_move_all(dgram_list_t *to, dgram_list_t *from)
{
    if (dgram_list_empty(from)) {
        return;
    }
    from->next->prev = to->prev;
    to->prev->next = from->next;
    from->prev->next = to;
    to->prev = from->prev;
    dgram_list_init(from);
}

/* Makes `to`, which need not be initialised, a list of all that `from` held. */
static inline void dgram_list_take(dgram_list_t *to, dgram_list_t *from)
{
    dgram_list_init(to);
    dgram_list_move_all(to, from);
}

#endif
