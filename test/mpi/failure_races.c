/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Races between a loss and another thread, each brought about on purpose. The moments are found by
 * standing in front of the C library's mutex functions. The script asks for MPI_THREAD_MULTIPLE.
 */
#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/request/request.h"
#include "opal/mca/btl/base/base.h"
#include "test/mpi/failure.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

/* Long enough for a thread that nothing holds up. */
#define HEAD_START_SECONDS 0.3

#define EXPORTED __attribute__((visibility("default")))

/* Each runs once, in the thread that set it. */
static _Thread_local void (*at_mutex_init)(void);
static _Thread_local void (*at_search_of_communicators)(void);

static void run_once(void (**hook)(void))
{
    void (*function)(void) = *hook;
    *hook = NULL;
    if (function != NULL) {
        function();
    }
}

EXPORTED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *mutexattr)
{
    run_once(&at_mutex_init);
    __typeof__(pthread_mutex_init) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_mutex_init");
    return real(mutex, mutexattr);
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    static _Thread_local __typeof__(pthread_mutex_lock) *real;
    if (real == NULL) {
        *(void **)&real = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    }
    if ((uintptr_t)mutex - (uintptr_t)&ompi_comm_f_to_c_table < sizeof(ompi_comm_f_to_c_table)) {
        run_once(&at_search_of_communicators);
    }
    return real(mutex);
}

static MPI_Request doomed;

static void cut_off_victim(void)
{
    await_flag("idle");
    lab("cut");
    MPI_Irecv(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD, &doomed);
}

static void let_loss_land(void)
{
    while (!REQUEST_COMPLETE(doomed)) {
        opal_progress();
    }
}

/*
 * The first loss lands once MPI_Waitall has made up its mind to sleep, and sets up the mutex for
 * that, but before it has told the requests to wake it.
 */
static void waitall(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (world_rank == VICTIM) {
        raise_flag("idle");
        return;
    }
    cut_off_victim();
    MPI_Request requests[] = {MPI_REQUEST_NULL, doomed};
    MPI_Status statuses[2];
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    at_mutex_init = let_loss_land;
    REQUIRE(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
    REQUIRE(at_mutex_init == NULL);
    REQUIRE(statuses[0].MPI_ERROR == MPI_ERR_PENDING);
    require_loss("Waitall", statuses[1].MPI_ERROR);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    REQUIRE(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) == MPI_SUCCESS);
}

static MPI_Request schedule;
static pthread_t recycler;
static atomic_bool recycled;

static void *recycle(void *unused)
{
    MPI_Request first = schedule;
    MPI_Comm created;
    MPI_Wait(&schedule, MPI_STATUS_IGNORE);
    REQUIRE(MPI_Comm_idup(MPI_COMM_SELF, &created, &schedule) == MPI_SUCCESS);
    REQUIRE(schedule == first);
    recycled = true;
    return unused;
}

static void let_other_thread_recycle(void)
{
    REQUIRE(pthread_create(&recycler, NULL, recycle, NULL) == 0);
    for (double began = seconds_now(); !recycled && seconds_now() - began < HEAD_START_SECONDS;) {
        sleep_seconds(0.001);
    }
}

/* Unlike opal_progress(), it advances no schedule. */
static void poll_transports(void)
{
    mca_btl_base_selected_module_t *selected;
    OPAL_LIST_FOREACH (selected, &mca_btl_base_modules_initialized,
                       mca_btl_base_selected_module_t) {
        if (selected->btl_component->btl_progress != NULL) {
            selected->btl_component->btl_progress();
        }
    }
}

/*
 * A loss finds MPI_Comm_idup one step from its end, and searches the communicators before it puts
 * the error on its schedule. Meanwhile another thread ends it, and starts one that loses nobody.
 */
static void recycled_schedule(void)
{
    MPI_Comm created;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_idup(MPI_COMM_WORLD, &created, &schedule);
    if (world_rank == VICTIM) {
        MPI_Wait(&schedule, MPI_STATUS_IGNORE);
        raise_flag("idle");
        return;
    }
    while (created->c_coll == NULL) {
        opal_progress();
    }
    REQUIRE(!REQUEST_COMPLETE(schedule));
    cut_off_victim();
    at_search_of_communicators = let_other_thread_recycle;
    while (!REQUEST_COMPLETE(doomed)) {
        poll_transports();
    }
    REQUIRE(at_search_of_communicators == NULL && pthread_join(recycler, NULL) == 0);
    REQUIRE(MPI_Wait(&schedule, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    require_loss("Wait", MPI_Wait(&doomed, MPI_STATUS_IGNORE));
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"waitall", waitall},
        {"recycled_schedule", recycled_schedule},
    };
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
