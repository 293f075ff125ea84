/* SPDX-License-Identifier: BSD-3-Clause */

/* Every predefined operation on every predefined datatype, against MPI_Reduce_local(). */
#include "test/mpi/window.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define EXTENT_MAX 32
#define REPEATS 3 /* the third of a kind takes the short cuts */

typedef struct shape {
    int count;
    int remote_stride; /* in elements; 1 is the predefined type itself */
    int local_stride;
    int offset; /* in bytes */
} shape_t;

/* One accumulate that fetches and some that do not, on a slot that is first set and last read. */
typedef struct trial {
    MPI_Datatype type;
    MPI_Op op;
    shape_t shape;
    size_t extent;
    size_t bytes; /* of each buffer here */
    uint8_t *before;
    uint8_t *operands;
    uint8_t *fetched;
    uint8_t *after;
} trial_t;

/* Random bits, but ordinary numbers as any floating type, and often zero for the logical tests. */
static void fill(const trial_t *trial, uint8_t *buffer, size_t offset)
{
    static uint64_t seed;
    pattern_fill(buffer, trial->bytes, seed++);
    for (size_t at = offset; at + trial->extent <= trial->bytes; at += trial->extent) {
        uint8_t *element = buffer + at;
        for (size_t i = 3; i < trial->extent; i += 4) {
            element[i] = (element[i] & 0x80) | 0x40;
        }
        for (size_t i = 0; i + 16 <= trial->extent; i += 16) {
            element[i + 7] |= 0x80;
            element[i + 9] = 0x40;
        }
        if (element[0] % 4 == 0) {
            memset(element, 0, trial->extent);
        } else if (trial->type == MPI_C_BOOL || trial->type == MPI_CXX_BOOL) {
            element[0] = 1;
        }
    }
}

typedef struct layout {
    int count;
    MPI_Datatype type;
} layout_t;

static layout_t lay_out(const trial_t *trial, int stride)
{
    layout_t layout = {trial->shape.count, trial->type};
    if (stride > 1) {
        MPI_Type_vector(layout.count, 1, stride, trial->type, &layout.type);
        MPI_Type_commit(&layout.type);
        layout.count = 1;
    }
    return layout;
}

static void start(trial_t *trial, const window_t *window, int target, MPI_Aint slot)
{
    MPI_Aint lower;
    MPI_Aint extent;
    MPI_Type_get_extent(trial->type, &lower, &extent);
    trial->extent = (size_t)extent;
    trial->bytes = 2 * trial->extent * (size_t)trial->shape.count + EXTENT_MAX;
    trial->before = allocate(4 * trial->bytes);
    trial->operands = trial->before + trial->bytes;
    trial->fetched = trial->operands + trial->bytes;
    trial->after = trial->fetched + trial->bytes;
    fill(trial, trial->before, (size_t)trial->shape.offset);
    fill(trial, trial->operands, 0);

    layout_t local = lay_out(trial, trial->shape.local_stride);
    layout_t remote = lay_out(trial, trial->shape.remote_stride);
    int bytes = (int)trial->bytes;
    MPI_Aint at = slot + trial->shape.offset;
    MPI_Win win = window->win;
    MPI_Accumulate(trial->before, bytes, MPI_BYTE, target, slot, bytes, MPI_BYTE, MPI_REPLACE, win);
    MPI_Get_accumulate(trial->operands, local.count, local.type, trial->fetched, local.count,
                       local.type, target, at, remote.count, remote.type, trial->op, win);
    for (int i = 0; i < REPEATS && trial->op != MPI_NO_OP; i++) {
        MPI_Accumulate(trial->operands, local.count, local.type, target, at, remote.count,
                       remote.type, trial->op, win);
    }
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, trial->after, bytes, MPI_BYTE, target, slot,
                       bytes, MPI_BYTE, MPI_NO_OP, win);
    if (local.type != trial->type) {
        MPI_Type_free(&local.type);
    }
    if (remote.type != trial->type) {
        MPI_Type_free(&remote.type);
    }
}

/* It leaves gaps and padding alone. */
static void copy_element(const trial_t *trial, uint8_t *to, const uint8_t *from)
{
    uint8_t packed[EXTENT_MAX];
    MPI_Pack(from, 1, trial->type, packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
    MPI_Unpack(packed, sizeof packed, &(int){0}, to, 1, trial->type, MPI_COMM_SELF);
}

static void reduce_repeatedly(const trial_t *trial, const uint8_t *operand, uint8_t *value)
{
    _Alignas(max_align_t) uint8_t aligned_operand[EXTENT_MAX];
    _Alignas(max_align_t) uint8_t aligned[EXTENT_MAX];
    memcpy(aligned_operand, operand, trial->extent);
    memcpy(aligned, value, trial->extent);
    for (int i = 0; i < 1 + REPEATS && trial->op != MPI_REPLACE && trial->op != MPI_NO_OP; i++) {
        MPI_Reduce_local(aligned_operand, aligned, 1, trial->type, trial->op);
    }
    copy_element(trial, value, trial->op == MPI_REPLACE ? operand : aligned);
}

static void check(const trial_t *trial, size_t op_index)
{
    const shape_t *shape = &trial->shape;
    uint8_t *fetched = allocate(trial->bytes);
    for (size_t i = 0; i < (size_t)shape->count; i++) {
        size_t local = i * trial->extent * (size_t)shape->local_stride;
        uint8_t *value =
            trial->before + shape->offset + i * trial->extent * (size_t)shape->remote_stride;
        copy_element(trial, fetched + local, value);
        reduce_repeatedly(trial, trial->operands + local, value);
    }
    if (memcmp(fetched, trial->fetched, trial->bytes) != 0 ||
        memcmp(trial->before, trial->after, trial->bytes) != 0) {
        char name[MPI_MAX_OBJECT_NAME];
        MPI_Type_get_name(trial->type, name, &(int){0});
        fail("operation %zu is wrong on %d of %s, with strides %d and %d, at %d", op_index,
             shape->count, name, shape->remote_stride, shape->local_stride, shape->offset);
    }
    free(fetched);
    free(trial->before);
}

static bool is_defined(MPI_Op op, MPI_Datatype type)
{
    _Alignas(max_align_t) uint8_t zeros[2][EXTENT_MAX] = {0};
    return op == MPI_REPLACE || op == MPI_NO_OP ||
           MPI_Reduce_local(zeros[0], zeros[1], 1, type, op) == MPI_SUCCESS;
}

static void require_refusal(const window_t *window, MPI_Op op, MPI_Datatype type)
{
    uint8_t buffers[2][EXTENT_MAX] = {0};
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Fetch_and_op(buffers[0], buffers[1], type, 0, 0, op, window->win) == MPI_ERR_OP);
    MPI_Win_set_errhandler(window->win, MPI_ERRORS_ARE_FATAL);
}

/* The trials share a slot and one flush, so they also rely on the order of accumulates. */
static size_t try_type(const window_t *window, MPI_Datatype type, shape_t shape, int target)
{
    const MPI_Op ops[] = {MPI_MAX,   MPI_MIN,    MPI_SUM,    MPI_PROD,   MPI_LAND,
                          MPI_BAND,  MPI_LOR,    MPI_BOR,    MPI_LXOR,   MPI_BXOR,
                          MPI_NO_OP, MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE};
    trial_t trials[COUNT_OF(ops)] = {0};
    size_t tried = 0;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        if (is_defined(ops[i], type)) {
            trials[i] = (trial_t){.type = type, .op = ops[i], .shape = shape};
            start(&trials[i], window, target, target == world_rank ? (MPI_Aint)MIB : 0);
        } else {
            require_refusal(window, ops[i], type);
        }
    }
    MPI_Win_flush(target, window->win);
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        if (trials[i].before != NULL) {
            check(&trials[i], i);
            tried++;
        }
    }
    return tried;
}

/* Returns how many operations were tried in all. */
static size_t sweep(const MPI_Datatype *types, size_t type_count, const shape_t *shapes,
                    size_t shape_count)
{
    size_t tried = 0;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    window_t window = window_open(MPI_WIN_FLAVOR_ALLOCATE, WORLD, 2 * MIB);
    MPI_Win_lock_all(0, window.win);
    for (size_t i = 0; i < type_count * shape_count; i++) {
        tried += try_type(&window, types[i / shape_count], shapes[i % shape_count],
                          (world_rank + 1) % world_size);
        tried += try_type(&window, types[i / shape_count], shapes[i % shape_count], world_rank);
    }
    MPI_Win_unlock_all(window.win);
    window_close(&window);
    return tried;
}

/* The predefined types have the first Fortran handles, and these two get the next. */
static size_t list_types(MPI_Datatype *types, MPI_Fint handles)
{
    MPI_Datatype type;
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_integer(6, &type);
    size_t count = 0;
    for (MPI_Fint handle = 0; handle < handles; handle++) {
        int size = 0;
        type = MPI_Type_f2c(handle);
        if (type != NULL && type != MPI_DATATYPE_NULL &&
            MPI_Type_size(type, &size) == MPI_SUCCESS && size > 0) {
            types[count++] = type;
        }
    }
    return count;
}

static void every_type(void)
{
    MPI_Datatype types[100];
    size_t count = list_types(types, COUNT_OF(types));
    const shape_t shapes[] = {
        {1, 1, 1, 0}, {1, 1, 1, 3}, {70, 1, 1, 0}, {150, 1, 1, 1}, {5, 2, 1, 0}, {40, 1, 2, 0},
    };
    size_t tried = sweep(types, count, shapes, COUNT_OF(shapes));
    REQUIRE(count >= 40 && tried > 8 * count * COUNT_OF(shapes));
}

/* Each is cut into several batches. */
static void long_arrays(void)
{
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_SHORT_INT, MPI_LONG_DOUBLE_INT};
    const shape_t shapes[] = {{9001, 1, 1, 0}, {4001, 2, 2, 5}};
    REQUIRE(sweep(types, COUNT_OF(types), shapes, COUNT_OF(shapes)) > 0);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"every_type", every_type},
        {"long_arrays", long_arrays},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
