/* SPDX-License-Identifier: BSD-3-Clause */

/* Trials of the communicator constructors. */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <string.h>

typedef int constructor_t(MPI_Comm parent, MPI_Comm *created);

static MPI_Comm half;
static MPI_Info info;
static int next_tag_number;

static int dup(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_dup(parent, created);
}

static int dup_with_info(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_dup_with_info(parent, info, created);
}

static int idup(MPI_Comm parent, MPI_Comm *created)
{
    MPI_Request request;
    int code = MPI_Comm_idup(parent, created, &request);
    return code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int split(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_split(parent, world_rank % 2, 0, created);
}

static int split_type(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, created);
}

/* Keys that reverse the order take it through a second split. */
static int split_type_keyed(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, -world_rank, info, created);
}

static int from_group(MPI_Comm parent, bool members_only, MPI_Comm *created)
{
    MPI_Group group;
    MPI_Comm_group(parent, &group);
    int code = members_only ? MPI_Comm_create_group(parent, group, 1, created)
                            : MPI_Comm_create(parent, group, created);
    MPI_Group_free(&group);
    return code;
}

static int create(MPI_Comm parent, MPI_Comm *created)
{
    return from_group(parent, false, created);
}

static int create_group(MPI_Comm parent, MPI_Comm *created)
{
    return from_group(parent, true, created);
}

static int cart_create(MPI_Comm parent, MPI_Comm *created)
{
    int periodic = true;
    return MPI_Cart_create(parent, 1, &world_size, &periodic, false, created);
}

static int cart_sub(MPI_Comm parent, MPI_Comm *created)
{
    int kept = true;
    return MPI_Cart_sub(parent, &kept, created);
}

static int graph_create(MPI_Comm parent, MPI_Comm *created)
{
    int no_edges[16] = {0};
    REQUIRE(world_size <= (int)COUNT_OF(no_edges));
    return MPI_Graph_create(parent, world_size, no_edges, no_edges, false, created);
}

static int make_ring(MPI_Comm parent, MPI_Info hints, bool reorder, MPI_Comm *created)
{
    int next = (world_rank + 1) % world_size;
    int one = 1;
    return MPI_Dist_graph_create(parent, 1, &world_rank, &one, &next, &one, hints, reorder,
                                 created);
}

static int dist_graph(MPI_Comm parent, MPI_Comm *created)
{
    return make_ring(parent, MPI_INFO_NULL, false, created);
}

static int dist_graph_with_info(MPI_Comm parent, MPI_Comm *created)
{
    return make_ring(parent, info, false, created);
}

static int dist_graph_reordered(MPI_Comm parent, MPI_Comm *created)
{
    return make_ring(parent, MPI_INFO_NULL, true, created);
}

static int make_loops(MPI_Comm parent, MPI_Info hints, MPI_Comm *created)
{
    int one = 1;
    return MPI_Dist_graph_create_adjacent(parent, 1, &world_rank, &one, 1, &world_rank, &one, hints,
                                          false, created);
}

static int adjacent(MPI_Comm parent, MPI_Comm *created)
{
    return make_loops(parent, MPI_INFO_NULL, created);
}

static int adjacent_with_info(MPI_Comm parent, MPI_Comm *created)
{
    int code = make_loops(parent, info, created);
    if (code == MPI_SUCCESS) {
        int in;
        int out;
        int weighted;
        REQUIRE(MPI_Dist_graph_neighbors_count(*created, &in, &out, &weighted) == MPI_SUCCESS);
        REQUIRE(in == 1 && out == 1 && weighted);
    }
    return code;
}

static int merge(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Intercomm_merge(parent, world_rank >= world_size / 2, created);
}

static int intercomm_create(MPI_Comm parent, MPI_Comm *created)
{
    return join_halves(half, parent, created);
}

#if OMPI_MAJOR_VERSION >= 5
/* Unique to each call, and the same on all members. */
static const char *next_tag(void)
{
    static char tag[32];
    snprintf(tag, sizeof(tag), "trial-%d", next_tag_number++);
    return tag;
}

static int create_from_group(MPI_Comm parent, MPI_Comm *created)
{
    MPI_Group group;
    MPI_Comm_group(parent, &group);
    return MPI_Comm_create_from_group(group, next_tag(), MPI_INFO_NULL, MPI_ERRORS_RETURN, created);
}

static int create_from_groups(MPI_Comm parent, MPI_Comm *created)
{
    MPI_Group local;
    MPI_Group remote;
    MPI_Comm_group(parent, &local);
    MPI_Comm_remote_group(parent, &remote);
    return MPI_Intercomm_create_from_groups(local, 0, remote, 0, next_tag(), MPI_INFO_NULL,
                                            MPI_ERRORS_RETURN, created);
}
#endif

enum {
    WORLD,
    HALVES,
    RING,
    PARENT_COUNT
};

#define CONSTRUCTOR(name, parent, kind)       \
    {                                         \
#name "/" #parent, name, parent, kind \
    }

static const struct {
    const char *name;
    constructor_t *make;
    int parent;
    trial_kind_t kind;
} constructors[] = {
    CONSTRUCTOR(dup, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(idup, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(split, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(split_type, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(create, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(cart_create, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(graph_create, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dup_with_info, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(split_type_keyed, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dist_graph, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dist_graph_with_info, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(adjacent, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(adjacent_with_info, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(cart_sub, RING, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dup, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(idup, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(split, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(create, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(merge, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(create_group, WORLD, TRIAL_ONCE),
    CONSTRUCTOR(intercomm_create, WORLD, TRIAL_ONCE),
    CONSTRUCTOR(dist_graph_reordered, WORLD, TRIAL_ALONE),
#if OMPI_MAJOR_VERSION >= 5
    CONSTRUCTOR(create_from_group, WORLD, TRIAL_ALONE),
    CONSTRUCTOR(create_from_groups, HALVES, TRIAL_ALONE),
#endif
};

void check_created(const trial_t *trial, MPI_Comm created)
{
    int inter;
    int expected;
    int one = 1;
    int sum = 0;
    REQUIRE(created != MPI_COMM_NULL);
    MPI_Comm_test_inter(created, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(created, &expected);
    int code = MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, created);
    if (code != MPI_SUCCESS) {
        require_loss(trial->name, code);
    } else if (sum != expected) {
        fail("%s made a communicator that does not work", trial->name);
    }
}

int construct(const trial_t *trial, MPI_Comm *created)
{
    return constructors[trial->variant].make(trial->comm, created);
}

static int try_constructor(trial_t *trial)
{
    MPI_Comm created;
    int code = construct(trial, &created);
    if (code == MPI_SUCCESS) {
        check_created(trial, created);
        MPI_Comm_free(&created);
    }
    return code;
}

static MPI_Comm parents[PARENT_COUNT];

MPI_Comm prepare_constructors(MPI_Comm world)
{
    REQUIRE(MPI_Allreduce(MPI_IN_PLACE, &next_tag_number, 1, MPI_INT, MPI_MAX, world) ==
            MPI_SUCCESS);
    MPI_Info_create(&info);
    MPI_Info_set(info, "purpose", "test");
    parents[WORLD] = world;
    half = make_half(world);
    REQUIRE(join_halves(half, world, &parents[HALVES]) == MPI_SUCCESS);
    REQUIRE(cart_create(world, &parents[RING]) == MPI_SUCCESS);
    return half;
}

const char *constructor_name(int index)
{
    return index < (int)COUNT_OF(constructors) ? constructors[index].name : NULL;
}

trial_t constructor_trial(const char *name)
{
    for (int i = 0; constructor_name(i) != NULL; i++) {
        if (strcmp(constructor_name(i), name) == 0) {
            trial_t trial = {.kind = constructors[i].kind,
                             .call = try_constructor,
                             .variant = i,
                             .comm = duplicate(parents[constructors[i].parent])};
            snprintf(trial.name, sizeof(trial.name), "%s", name);
            return trial;
        }
    }
    fail("no constructor is called %s", name);
}
