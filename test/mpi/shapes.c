/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One-sided operations on seeded, nested datatypes, which run backwards as often as forwards.
 * MPI_Unpack() says what is right. Every rank does the same to the next.
 */
#include "test/mpi/window.h"

#include <stdlib.h>
#include <string.h>

#define NEXT ((world_rank + 1) % world_size)
#define SEEDS 100
#define BYTES (14 * MIB)

/* `count` of `type` fill the first `span` bytes of a buffer, if they start at `offset` in it. */
typedef struct shape {
    MPI_Datatype type;
    int count;
    int words;
    MPI_Aint offset;
    size_t span;
} shape_t;

static unsigned seed;

static int below(int limit)
{
    return rand_r(&seed) % limit;
}

static int either_way(int length)
{
    return below(2) ? length : -length;
}

static MPI_Datatype replace(MPI_Datatype old, MPI_Datatype new)
{
    MPI_Type_free(&old);
    return new;
}

/* Copies of the result never overlap. */
static MPI_Datatype spaced(MPI_Datatype type)
{
    MPI_Aint first;
    MPI_Aint span;
    MPI_Datatype made;
    MPI_Type_get_true_extent(type, &first, &span);
    MPI_Type_create_resized(type, below(9) - 4, either_way((int)span + below(2) * below(7)), &made);
    return replace(type, made);
}

static MPI_Datatype repeated(MPI_Datatype type)
{
    MPI_Datatype made;
    int block = 1 + below(2);
    if (below(2)) {
        MPI_Type_vector(1 + below(3), block, either_way(block + below(2)), type, &made);
    } else {
        MPI_Type_indexed(3, (int[]){block, below(2), 1}, (int[]){1, -2, 0}, type, &made);
    }
    return replace(type, made);
}

static shape_t draw(void)
{
    shape_t shape = {.count = 1 + below(4)};
    MPI_Type_contiguous(below(4) ? 1 + below(3) : 2100, MPI_UINT32_T, &shape.type);
    for (int depth = below(3); depth > 0; depth--) {
        shape.type = repeated(spaced(shape.type));
    }
    shape.type = spaced(shape.type);
    MPI_Type_commit(&shape.type);

    MPI_Datatype whole;
    MPI_Aint first;
    MPI_Aint span;
    MPI_Type_contiguous(shape.count, shape.type, &whole);
    MPI_Type_get_true_extent(whole, &first, &span);
    MPI_Type_size(whole, &shape.words);
    MPI_Type_free(&whole);
    shape.words /= (int)sizeof(uint32_t);
    shape.offset = -first;
    shape.span = (size_t)span;
    REQUIRE(shape.span <= BYTES);
    return shape;
}

static void require_holds(const uint8_t *buffer, const shape_t *shape, const uint32_t *words)
{
    uint8_t *expected = allocate(shape->span);
    MPI_Unpack(words, shape->words * (int)sizeof *words, &(int){0}, expected + shape->offset,
               shape->count, shape->type, MPI_COMM_SELF);
    REQUIRE(memcmp(buffer, expected, shape->span) == 0);
    free(expected);
}

/* The data ends where the window does, to the byte. */
static void try_shape(const window_t *window, const shape_t *shape)
{
    const size_t start = BYTES - shape->span;
    const MPI_Aint at = window_at(window, NEXT, start) + shape->offset;
    const size_t bytes = (size_t)shape->words * sizeof(uint32_t);
    uint32_t *words = allocate(bytes);
    uint8_t *local = allocate(shape->span);
    uint8_t *result = allocate(shape->span);
    pattern_fill(words, bytes, seed);
    memset(window->memory + start, 0, shape->span);
    MPI_Win_fence(0, window->win);
    MPI_Put(words, shape->words, MPI_UINT32_T, NEXT, at, shape->count, shape->type, window->win);
    MPI_Win_fence(0, window->win);
    MPI_Get(local + shape->offset, shape->count, shape->type, NEXT, at, shape->count, shape->type,
            window->win);
    require_holds(window->memory + start, shape, words);
    MPI_Win_fence(0, window->win);
    require_holds(local, shape, words);
    MPI_Get_accumulate(local + shape->offset, shape->count, shape->type, result + shape->offset,
                       shape->count, shape->type, NEXT, at, shape->count, shape->type, MPI_SUM,
                       window->win);
    MPI_Win_fence(0, window->win);
    require_holds(result, shape, words);
    for (int i = 0; i < shape->words; i++) {
        words[i] *= 2;
    }
    require_holds(window->memory + start, shape, words);
    free(words);
    free(local);
    free(result);
}

static void try_shapes(window_t *window)
{
    for (int i = 0; i < SEEDS; i++) {
        shape_t shape = draw();
        try_shape(window, &shape);
        MPI_Type_free(&shape.type);
    }
}

static void nested(void)
{
    for_each_flavour(BYTES, try_shapes);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"nested", nested}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
