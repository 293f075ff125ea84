/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every collective, once. A row is X(name, nonblocking name, signature, result), where
 * signature_PARAMETERS and signature_ARGUMENTS give what comes before the communicator, and
 * `result` is the buffer through which a communicator constructor may be expecting an answer.
 */
#ifndef MCA_COLL_DGRAM_TABLE_H
#define MCA_COLL_DGRAM_TABLE_H

/* clang-format off */
#define COLL_DGRAM_COLLECTIVES(X)                                                                  \
    X(allgather,            iallgather,            EVEN,         NULL)                             \
    X(allgatherv,           iallgatherv,           GATHERV,      NULL)                             \
    X(allreduce,            iallreduce,            REDUCTION,    out)                              \
    X(alltoall,             ialltoall,             EVEN,         NULL)                             \
    X(alltoallv,            ialltoallv,            VARIED,       NULL)                             \
    X(alltoallw,            ialltoallw,            TYPED,        NULL)                             \
    X(barrier,              ibarrier,              EMPTY,        NULL)                             \
    X(bcast,                ibcast,                BCAST,        root == comm->c_my_rank ? NULL : out) \
    X(exscan,               iexscan,               REDUCTION,    NULL)                             \
    X(gather,               igather,               ROOTED,       NULL)                             \
    X(gatherv,              igatherv,              ROOT_GATHERV, NULL)                             \
    X(reduce,               ireduce,               REDUCE,       out)                              \
    X(reduce_scatter,       ireduce_scatter,       REDUCTIONV,   NULL)                             \
    X(reduce_scatter_block, ireduce_scatter_block, REDUCTION,    NULL)                             \
    X(scan,                 iscan,                 REDUCTION,    NULL)                             \
    X(scatter,              iscatter,              ROOTED,       NULL)                             \
    X(scatterv,             iscatterv,             SCATTERV,     NULL)                             \
    X(neighbor_allgather,   ineighbor_allgather,   EVEN,         NULL)                             \
    X(neighbor_allgatherv,  ineighbor_allgatherv,  GATHERV,      NULL)                             \
    X(neighbor_alltoall,    ineighbor_alltoall,    EVEN,         NULL)                             \
    X(neighbor_alltoallv,   ineighbor_alltoallv,   VARIED,       NULL)                             \
    X(neighbor_alltoallw,   ineighbor_alltoallw,   WIDE,         NULL)

#define IN_EVEN             const void *in, int in_count, ompi_datatype_t *in_type,
#define IN_VARIED           const void *in, const int *in_counts, const int *in_places, ompi_datatype_t *in_type,
#define OUT_EVEN            void *out, int out_count, ompi_datatype_t *out_type,
#define OUT_VARIED          void *out, const int *out_counts, const int *out_places, ompi_datatype_t *out_type,
#define TYPED_BY(place)     const void *in, const int *in_counts, const place *in_places, ompi_datatype_t *const *in_types, \
                            void *out, const int *out_counts, const place *out_places, ompi_datatype_t *const *out_types,

#define EMPTY_PARAMETERS
#define EMPTY_ARGUMENTS
#define BCAST_PARAMETERS        OUT_EVEN int root,
#define BCAST_ARGUMENTS         out, out_count, out_type, root,
#define EVEN_PARAMETERS         IN_EVEN OUT_EVEN
#define EVEN_ARGUMENTS          in, in_count, in_type, out, out_count, out_type,
#define ROOTED_PARAMETERS       EVEN_PARAMETERS int root,
#define ROOTED_ARGUMENTS        EVEN_ARGUMENTS root,
#define GATHERV_PARAMETERS      IN_EVEN OUT_VARIED
#define GATHERV_ARGUMENTS       in, in_count, in_type, out, out_counts, out_places, out_type,
#define ROOT_GATHERV_PARAMETERS GATHERV_PARAMETERS int root,
#define ROOT_GATHERV_ARGUMENTS  GATHERV_ARGUMENTS root,
#define SCATTERV_PARAMETERS     IN_VARIED OUT_EVEN int root,
#define SCATTERV_ARGUMENTS      in, in_counts, in_places, in_type, out, out_count, out_type, root,
#define VARIED_PARAMETERS       IN_VARIED OUT_VARIED
#define VARIED_ARGUMENTS        in, in_counts, in_places, in_type, out, out_counts, out_places, out_type,
#define TYPED_PARAMETERS        TYPED_BY(int)
#define TYPED_ARGUMENTS         in, in_counts, in_places, in_types, out, out_counts, out_places, out_types,
#define WIDE_PARAMETERS         TYPED_BY(MPI_Aint)
#define WIDE_ARGUMENTS          TYPED_ARGUMENTS
#define REDUCTION_PARAMETERS    const void *in, OUT_EVEN ompi_op_t *op,
#define REDUCTION_ARGUMENTS     in, out, out_count, out_type, coll_dgram_op_guard(self->state, op),
#define REDUCE_PARAMETERS       REDUCTION_PARAMETERS int root,
#define REDUCE_ARGUMENTS        REDUCTION_ARGUMENTS root,
#define REDUCTIONV_PARAMETERS   const void *in, void *out, const int *out_counts, ompi_datatype_t *out_type, ompi_op_t *op,
#define REDUCTIONV_ARGUMENTS    in, out, out_counts, out_type, coll_dgram_op_guard(self->state, op),
/* clang-format on */

#endif
