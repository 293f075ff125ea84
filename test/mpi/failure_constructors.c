/* SPDX-License-Identifier: BSD-3-Clause */

/* Trials of the communicator constructors. */
#include "test/mpi/failure.h"

typedef int constructor_t(MPI_Comm parent, MPI_Comm *created);

static MPI_Comm half;

static int dup(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Comm_dup(parent, created);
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

static int dist_graph_create(MPI_Comm parent, MPI_Comm *created)
{
    int next = (world_rank + 1) % world_size;
    int one = 1;
    return MPI_Dist_graph_create(parent, 1, &world_rank, &one, &next, &one, MPI_INFO_NULL, false,
                                 created);
}

static int dist_graph_create_adjacent(MPI_Comm parent, MPI_Comm *created)
{
    int one = 1;
    return MPI_Dist_graph_create_adjacent(parent, 1, &world_rank, &one, 1, &world_rank, &one,
                                          MPI_INFO_NULL, false, created);
}

static int merge(MPI_Comm parent, MPI_Comm *created)
{
    return MPI_Intercomm_merge(parent, world_rank >= world_size / 2, created);
}

static int intercomm_create(MPI_Comm parent, MPI_Comm *created)
{
    return join_halves(half, parent, created);
}

enum {
    WORLD,
    HALVES,
    RING,
    PARENT_COUNT
};

#define CONSTRUCTOR(name, parent, kind)          \
    {                                            \
#name " of " #parent, name, parent, kind \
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
    CONSTRUCTOR(dist_graph_create, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dist_graph_create_adjacent, WORLD, TRIAL_COLLECTIVE),
    CONSTRUCTOR(cart_sub, RING, TRIAL_COLLECTIVE),
    CONSTRUCTOR(dup, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(idup, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(split, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(create, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(merge, HALVES, TRIAL_COLLECTIVE),
    CONSTRUCTOR(create_group, WORLD, TRIAL_ONCE),
    CONSTRUCTOR(intercomm_create, WORLD, TRIAL_ONCE),
};

/* A communicator that was made must work, or fail properly if the fault has come since. */
static void check_created(const trial_t *trial, MPI_Comm created)
{
    int inter;
    int expected;
    int one = 1;
    int sum = 0;
    MPI_Comm_test_inter(created, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(created, &expected);
    int code = MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, created);
    if (code != MPI_SUCCESS) {
        require_loss(trial->name, code);
    } else if (sum != expected) {
        fail("%s made a communicator that does not work", trial->name);
    }
}

static int try_constructor(trial_t *trial)
{
    MPI_Comm created;
    int code = constructors[trial->variant].make(trial->comm, &created);
    if (code == MPI_SUCCESS) {
        check_created(trial, created);
        MPI_Comm_free(&created);
    }
    return code;
}

void add_constructor_trials(void)
{
    MPI_Comm parents[PARENT_COUNT] = {MPI_COMM_WORLD};
    half = make_half();
    REQUIRE(join_halves(half, MPI_COMM_WORLD, &parents[HALVES]) == MPI_SUCCESS);
    REQUIRE(cart_create(MPI_COMM_WORLD, &parents[RING]) == MPI_SUCCESS);
    for (size_t i = 0; i < COUNT_OF(constructors); i++) {
        add_trial(constructors[i].kind, try_constructor, (int)i,
                  duplicate(parents[constructors[i].parent]), 1, "%s", constructors[i].name);
    }
}
