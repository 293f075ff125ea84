/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What the failure tests share. The last rank is the victim, and rank 0 the witness: every fault
 * separates at least those two. Each trial is one MPI call, on a communicator of its own.
 */
#ifndef DGRAM_TEST_MPI_FAILURE_H
#define DGRAM_TEST_MPI_FAILURE_H

#include "test/mpi/support.h"

#include <stdbool.h>

#define WITNESS 0
#define VICTIM (world_size - 1)

/* In ints: within the eager limit that failure_lib.sh sets, and a rendezvous of three pieces. */
#define SMALL_COUNT 24
#define LARGE_COUNT 12000

/* Makes it three pieces at the default sizes. */
#define DEFAULT_SIZES_FACTOR 11

/* How long after peer_timeout the error may arrive. */
#define GRACE_SECONDS 1.0

typedef struct trial trial_t;

/* Makes the call once. If that succeeds, it checks all of the result. Returns the call's code. */
typedef int trial_call_t(trial_t *trial);

typedef enum trial_kind {
    TRIAL_PAIR,       /* repeated by witness and victim, who swap roles each round */
    TRIAL_COLLECTIVE, /* repeated by every member */
    TRIAL_ONCE,       /* cannot be repeated safely, as its parent communicators may stay whole */
    TRIAL_ALONE,      /* binds the process, or blocks it in the runtime: for failure_steps only */
} trial_kind_t;

struct trial {
    char name[96];
    trial_kind_t kind;
    trial_call_t *call;
    int variant;
    MPI_Comm comm;
    int count;
    /* The `count` ints are `items` of this type. */
    MPI_Datatype type;
    int items;
    int round;
    /* Each holds `count` ints per rank, and is made inaccessible once the trial is over. */
    int *in;
    int *out;
    bool failed;
    double failed_call_began;
    double failed_at;
};

/* Adds nothing on ranks where `comm` is MPI_COMM_NULL. */
__attribute__((format(printf, 6, 7))) void add_trial(trial_kind_t kind, trial_call_t *call,
                                                     int variant, MPI_Comm comm, int count,
                                                     const char *name_format, ...);

void add_point_to_point_trials(void);
void add_collective_trials(void);
void add_tuned_trials(void);

/* Makes the constructors' parents out of `world`, and returns this rank's half of it. */
MPI_Comm prepare_constructors(MPI_Comm world);

/* NULL past the last. */
const char *constructor_name(int index);
trial_t constructor_trial(const char *name);
int construct(const trial_t *trial, MPI_Comm *created);

/* A communicator that was made must work, or fail properly if the fault has come since. */
void check_created(const trial_t *trial, MPI_Comm created);

/* `function` runs in the sending thread, also for the messages inside a collective. */
void call_before_each_send(void (*function)(void));

/* From now on this rank waits that long before it asks the runtime about new processes. */
void delay_learning_addresses(double seconds);

/* Has Open MPI call a user's C handler as one of these. C++ stays C where it has no bindings. */
typedef enum handler_form {
    HANDLER_IN_C,
    HANDLER_IN_FORTRAN,
    HANDLER_IN_CXX,
    HANDLER_THAT_THROWS, /* MPI::ERRORS_THROW_EXCEPTIONS */
    HANDLER_FORMS
} handler_form_t;
void disguise_handler(MPI_Errhandler handler, handler_form_t form);

/* The number by which ob1 orders posted receives. It has 32 bits, and each probe uses one up. */
uint64_t place_in_matching_order(MPI_Request receive);

/* Requests in every state, left across the fault; and the check of what became of them. */
void leave_requests_pending(void);
void check_pending_requests(void);

MPI_Comm duplicate(MPI_Comm comm);
int ints_in(MPI_Datatype type);

/* It has no gaps, so buffers look as they do with MPI_INT, but it travels in another order. */
MPI_Datatype make_shuffled_type(void);

/* The lower and the upper half of the ranks, as a group each and as an intercommunicator. */
MPI_Comm make_half(MPI_Comm world);
int join_halves(MPI_Comm half, MPI_Comm bridge, MPI_Comm *joined);

/* What `from` gives `to`, at `index`, in this round: always a positive multiple of VALUE_UNIT. */
#define VALUE_UNIT 1009
int value_of(const trial_t *trial, int from, int to, int index);

/* Once a trial's buffers are sealed, the job crashes if anything touches them. */
void renew_buffers(trial_t *trial);
void seal_buffers(trial_t *trial);

/* Fills `in` with a block for each of `blocks` receivers, and spoils `out`. */
void fill_buffers(trial_t *trial, int blocks);
void check_block(const trial_t *trial, const int *block, int from, int to);

/* Fails the job unless `code` is one of dgram's, whose text names a lost peer and the cause. */
void require_loss(const char *call, int code);

double peer_timeout(void);

/* A flag is a file, by which ranks take turns with no MPI call. */
void raise_flag(const char *name);
void await_flag(const char *name);

#endif
