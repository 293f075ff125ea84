/* SPDX-License-Identifier: BSD-3-Clause */

/* Trials of every collective, in every form, and of every algorithm of coll/tuned. */
#include "test/mpi/failure.h"

#include <stdio.h>
#include <string.h>

#if OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT_FORM(name) MPIX_##name##_init
#else
#define PERSISTENT_FORM(name) MPI_##name##_init
#endif

#define MAX_RANKS 16

enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORM_COUNT
};

static MPI_Op checked_sum;

/* Where the arguments of one call come from. Peers are ranks of the remote group, or neighbours. */
typedef struct call {
    trial_t *trial;
    int rank;
    int peers;
    int world_rank_of[MAX_RANKS];
    int root;      /* as an argument */
    bool is_root;  /* it gathers and scatters */
    bool has_root; /* the root is its peer 0 */
    int counts[MAX_RANKS];
    int places[MAX_RANKS];
    int byte_places[MAX_RANKS];
    MPI_Aint wide_places[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    MPI_Request request;
} call_t;

static void add_checked(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    const int *term = in;
    int *sum = in_out;
    for (int i = 0, ints = *count * ints_in(*type); i < ints; i++) {
        if (term[i] <= 0 || sum[i] <= 0 || term[i] % VALUE_UNIT != 0 || sum[i] % VALUE_UNIT != 0) {
            fail("a reduction was run on data that never arrived");
        }
        sum[i] += term[i];
    }
}

static void find_peers(call_t *call, bool inter)
{
    MPI_Group group;
    MPI_Group world;
    int ranks[MAX_RANKS];
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(call->trial->comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &call->peers);
    REQUIRE(call->peers <= MAX_RANKS);
    for (int i = 0; i < call->peers; i++) {
        ranks[i] = i;
    }
    int topology;
    MPI_Topo_test(call->trial->comm, &topology);
    if (topology == MPI_CART) {
        MPI_Cart_shift(call->trial->comm, 0, 1, &ranks[0], &ranks[1]);
        call->peers = 2;
    }
    MPI_Group_translate_ranks(group, call->peers, ranks, world, call->world_rank_of);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

static call_t begin(trial_t *trial)
{
    call_t call = {.trial = trial, .is_root = world_rank == 0, .has_root = true};
    int inter;
    MPI_Comm_test_inter(trial->comm, &inter);
    MPI_Comm_rank(trial->comm, &call.rank);
    find_peers(&call, inter);
    if (inter && world_rank < world_size / 2) {
        call.root = call.is_root ? MPI_ROOT : MPI_PROC_NULL;
        call.has_root = false;
    }
    for (int i = 0; i < call.peers; i++) {
        call.counts[i] = trial->items;
        call.places[i] = i * trial->items;
        call.wide_places[i] = call.byte_places[i] = i * trial->count * (int)sizeof(int);
        call.types[i] = trial->type;
    }
    fill_buffers(trial, call.peers);
    return call;
}

static int wait_for(int code, call_t *call)
{
    return code != MPI_SUCCESS ? code : MPI_Wait(&call->request, MPI_STATUS_IGNORE);
}

static int start_and_wait_for(int code, call_t *call)
{
    REQUIRE(code == MPI_SUCCESS);
    code = wait_for(MPI_Start(&call->request), call);
    REQUIRE(MPI_Request_free(&call->request) == MPI_SUCCESS);
    return code;
}

static int *block_at(const call_t *call, int peer)
{
    return call->trial->out + (ptrdiff_t)peer * call->trial->count;
}

/* Copies the first blocks of the input to the output, from block `place` on. */
static void *in_place(const call_t *call, int blocks, int place)
{
    memcpy(block_at(call, place), call->trial->in,
           (size_t)blocks * (size_t)call->trial->count * sizeof(int));
    return MPI_IN_PLACE;
}

static void check_gathered(const call_t *call, int block)
{
    for (int i = 0; i < call->peers; i++) {
        check_block(call->trial, block_at(call, i), call->world_rank_of[i], block);
    }
}

static void check_neighbours(const call_t *call)
{
    for (int i = 0; i < 2; i++) {
        check_block(call->trial, block_at(call, i), call->world_rank_of[i], !i);
    }
}

static void check_from_root(const call_t *call, const int *buffer, int block)
{
    if (call->has_root) {
        check_block(call->trial, buffer, 0, block);
    }
}

static void check_sum(const call_t *call, int peers, int block)
{
    const trial_t *trial = call->trial;
    for (int i = 0; peers > 0 && i < trial->count; i++) {
        int sum = 0;
        for (int peer = 0; peer < peers; peer++) {
            sum += value_of(trial, call->world_rank_of[peer], block, i);
        }
        if (trial->out[i] != sum) {
            fail("%s succeeded with a wrong sum at %d", trial->name, i);
        }
    }
}

#define IN trial->in, trial->items, trial->type,
#define OUT trial->out, trial->items, trial->type,
#define IN_V trial->in, call.counts, call.places, trial->type,
#define OUT_V trial->out, call.counts, call.places, trial->type,
#define BOTH_W(where) \
    trial->in, call.counts, call.where, call.types, trial->out, call.counts, call.where, call.types,
#define SUM(count) trial->in, trial->out, count, trial->type, checked_sum,
/* The count and type should be ignored, but Open MPI 5.0's sparbit allgather uses them. */
#define NO_INPUT(blocks, place) in_place(&call, blocks, place), trial->items, trial->type,
#define SUM_IN_PLACE(blocks) in_place(&call, blocks, 0), OUT checked_sum,
#define ROOT call.root,
#define AT_ROOT(check) (call.is_root ? (check) : (void)0)

enum {
    INTRA = 1,
    INTER = 2,
    RING = 4,
    TUNED = 8
};

/* X(name, nonblocking name, where it is tried, arguments, check) */
/* clang-format off */
#define COLLECTIVES(X)                                                                                          \
    X(Allgather,  Iallgather,  INTRA | INTER | TUNED, IN OUT,        check_gathered(&call, 0))                  \
    X(Allgatherv, Iallgatherv, INTRA | INTER,         IN OUT_V,      check_gathered(&call, 0))                  \
    X(Allreduce,  Iallreduce,  INTRA | INTER | TUNED, SUM(trial->items), check_sum(&call, call.peers, 0))       \
    X(Alltoall,   Ialltoall,   INTRA | INTER | TUNED, IN OUT,        check_gathered(&call, call.rank))          \
    X(Alltoallv,  Ialltoallv,  INTRA | INTER | TUNED, IN_V OUT_V,    check_gathered(&call, call.rank))          \
    X(Alltoallw,  Ialltoallw,  INTRA | INTER,   BOTH_W(byte_places), check_gathered(&call, call.rank))          \
    X(Barrier,    Ibarrier,    INTRA | INTER | TUNED, ,              (void)0)                                   \
    X(Bcast,      Ibcast,      INTRA | INTER | TUNED, IN ROOT,       check_from_root(&call, trial->in, 0))      \
    X(Exscan,     Iexscan,     INTRA,             SUM(trial->items), check_sum(&call, call.rank, 0))            \
    X(Gather,     Igather,     INTRA | INTER | TUNED, IN OUT ROOT,   AT_ROOT(check_gathered(&call, 0)))         \
    X(Gatherv,    Igatherv,    INTRA | INTER,         IN OUT_V ROOT, AT_ROOT(check_gathered(&call, 0)))         \
    X(Reduce,     Ireduce,     INTRA | INTER | TUNED, SUM(trial->items) ROOT,                                   \
      AT_ROOT(check_sum(&call, call.peers, 0)))                                                                 \
    X(Reduce_scatter, Ireduce_scatter, INTRA | INTER, SUM(call.counts), check_sum(&call, call.peers, call.rank)) \
    X(Reduce_scatter_block, Ireduce_scatter_block, INTRA | INTER, SUM(trial->items),                            \
      check_sum(&call, call.peers, call.rank))                                                                  \
    X(Scan,       Iscan,       INTRA,             SUM(trial->items), check_sum(&call, call.rank + 1, 0))        \
    X(Scatter,    Iscatter,    INTRA | INTER | TUNED, IN OUT ROOT,   check_from_root(&call, trial->out, call.rank)) \
    X(Scatterv,   Iscatterv,   INTRA | INTER,         IN_V OUT ROOT, check_from_root(&call, trial->out, call.rank)) \
    X(Neighbor_allgather,  Ineighbor_allgather,  RING, IN OUT,              check_gathered(&call, 0))           \
    X(Neighbor_allgatherv, Ineighbor_allgatherv, RING, IN OUT_V,            check_gathered(&call, 0))           \
    X(Neighbor_alltoall,   Ineighbor_alltoall,   RING, IN OUT,              check_neighbours(&call))            \
    X(Neighbor_alltoallv,  Ineighbor_alltoallv,  RING, IN_V OUT_V,          check_neighbours(&call))            \
    X(Neighbor_alltoallw,  Ineighbor_alltoallw,  RING, BOTH_W(wide_places), check_neighbours(&call))

#define IN_PLACE_COLLECTIVES(X)                                                                                 \
    X(Allgather, Iallgather, INTRA | TUNED, NO_INPUT(1, call.rank) OUT,  check_gathered(&call, 0))              \
    X(Allreduce, Iallreduce, INTRA | TUNED, SUM_IN_PLACE(1),             check_sum(&call, call.peers, 0))       \
    X(Alltoall,  Ialltoall,  INTRA,         NO_INPUT(call.peers, 0) OUT, check_gathered(&call, call.rank))      \
    X(Reduce_scatter_block, Ireduce_scatter_block, INTRA, SUM_IN_PLACE(call.peers),                             \
      check_sum(&call, call.peers, call.rank))                                                                  \
    X(Scan,      Iscan,      INTRA,         SUM_IN_PLACE(1),             check_sum(&call, call.rank + 1, 0))
/* clang-format on */

#define DEFINE_FUNCTION(function, name, nonblocking, check, ...)                               \
    static int function(trial_t *trial)                                                        \
    {                                                                                          \
        call_t call = begin(trial);                                                            \
        int code;                                                                              \
        if (trial->variant == BLOCKING) {                                                      \
            code = MPI_##name(__VA_ARGS__ trial->comm);                                        \
        } else if (trial->variant == NONBLOCKING) {                                            \
            code = wait_for(MPI_##nonblocking(__VA_ARGS__ trial->comm, &call.request), &call); \
        } else {                                                                               \
            code = start_and_wait_for(                                                         \
                PERSISTENT_FORM(name)(__VA_ARGS__ trial->comm, MPI_INFO_NULL, &call.request),  \
                &call);                                                                        \
        }                                                                                      \
        if (code == MPI_SUCCESS) {                                                             \
            (check);                                                                           \
        }                                                                                      \
        return code;                                                                           \
    }

#define DEFINE_TRIAL(name, nonblocking, where, arguments, check) \
    DEFINE_FUNCTION(try_##name, name, nonblocking, check, arguments)
#define DEFINE_IN_PLACE_TRIAL(name, nonblocking, where, arguments, check) \
    DEFINE_FUNCTION(try_##name##_in_place, name, nonblocking, check, arguments)

COLLECTIVES(DEFINE_TRIAL)
IN_PLACE_COLLECTIVES(DEFINE_IN_PLACE_TRIAL)

#define DESCRIBE(name, nonblocking, where, arguments, check) {#name, "", try_##name, where},
#define DESCRIBE_IN_PLACE(name, nonblocking, where, arguments, check) \
    {#name, " in place", try_##name##_in_place, where},

static const struct collective {
    const char *name;
    const char *manner;
    trial_call_t *call;
    int where;
} collectives[] = {COLLECTIVES(DESCRIBE) IN_PLACE_COLLECTIVES(DESCRIBE_IN_PLACE)};

/* Large messages go to every third trial: with all of them a round would take too long. */
static int next_count(void)
{
    static int trials;
    return ++trials % 3 == 0 ? LARGE_COUNT : SMALL_COUNT;
}

static void add_forms(int where, const char *place, MPI_Comm comm, int forms)
{
    static const char *const form_names[] = {"blocking", "nonblocking", "persistent"};
    for (int form = 0; form < forms; form++) {
        for (size_t i = 0; i < COUNT_OF(collectives); i++) {
            if (collectives[i].where & where) {
                add_trial(TRIAL_COLLECTIVE, collectives[i].call, form, duplicate(comm),
                          next_count(), "%s %s%s on %s", form_names[form], collectives[i].name,
                          collectives[i].manner, place);
            }
        }
    }
}

void add_collective_trials(void)
{
    MPI_Op_create(add_checked, true, &checked_sum);
    add_forms(INTRA, "all ranks", MPI_COMM_WORLD, FORM_COUNT);

    MPI_Comm halves;
    REQUIRE(world_size % 2 == 0 &&
            join_halves(make_half(MPI_COMM_WORLD), MPI_COMM_WORLD, &halves) == MPI_SUCCESS);
    add_forms(INTER, "an intercommunicator", halves, PERSISTENT);

    MPI_Comm ring;
    int periodic = true;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, &periodic, false, &ring);
    add_forms(RING, "a ring", ring, FORM_COUNT);
}

/* coll/tuned reads the forced algorithm when a communicator is made. */
static void add_algorithm(const struct collective *collective, const char *algorithm)
{
    bool member =
        strcmp(algorithm, "two_proc") != 0 || world_rank == WITNESS || world_rank == VICTIM;
    static const int counts[] = {SMALL_COUNT, LARGE_COUNT};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, member ? 0 : MPI_UNDEFINED, 0, &comm);
        add_trial(TRIAL_COLLECTIVE, collective->call, BLOCKING, comm, counts[i], "%s%s (%s) of %d",
                  collective->name, collective->manner, algorithm, counts[i]);
    }
}

static void add_algorithms(const struct collective *collective)
{
    char name[64];
    snprintf(name, sizeof(name), "coll_tuned_%c%s_algorithm", collective->name[0] - 'A' + 'a',
             collective->name + 1);
    int index;
    int unused;
    int choices;
    MPI_Datatype type;
    MPI_T_enum algorithms;
    MPI_T_cvar_handle handle;
    REQUIRE(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
    REQUIRE(MPI_T_cvar_get_info(index, NULL, NULL, &unused, &type, &algorithms, NULL, NULL, &unused,
                                &unused) == MPI_SUCCESS);
    REQUIRE(MPI_T_cvar_handle_alloc(index, NULL, &handle, &unused) == MPI_SUCCESS);
    REQUIRE(MPI_T_enum_get_info(algorithms, &choices, NULL, NULL) == MPI_SUCCESS && choices > 2);
    /* Downwards, so as to end on the choice that forces nothing. */
    while (choices-- > 0) {
        int algorithm;
        int length = sizeof(name);
        REQUIRE(MPI_T_enum_get_item(algorithms, choices, &algorithm, name, &length) == MPI_SUCCESS);
        REQUIRE(MPI_T_cvar_write(handle, &algorithm) == MPI_SUCCESS);
        add_algorithm(collective, name);
    }
    MPI_T_cvar_handle_free(&handle);
}

void add_tuned_trials(void)
{
    int provided;
    MPI_Query_thread(&provided);
    REQUIRE(MPI_T_init_thread(provided, &provided) == MPI_SUCCESS);
    MPI_Op_create(add_checked, true, &checked_sum);
    for (size_t i = 0; i < COUNT_OF(collectives); i++) {
        if (collectives[i].where & TUNED) {
            add_algorithms(&collectives[i]);
        }
    }
    MPI_T_finalize();
}
