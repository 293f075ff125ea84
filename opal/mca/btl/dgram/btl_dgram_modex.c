/* SPDX-License-Identifier: BSD-3-Clause */

#include "opal/mca/btl/dgram/btl_dgram_modex.h"

#include "ompi/runtime/mpiruntime.h"

#include <stdlib.h>
#include <unistd.h>

/*
 * Under MPI sessions, Open MPI can start again after it has finished, with all ranks of the job in
 * step. PMIx keeps what it has fetched, so each later start adds keys with a number of its own.
 */
static unsigned starts;

static dgram_text_t numbered(const char *key)
{
    dgram_text_t text = {0};
    dgram_text_add(&text, "%s.%u", key, starts);
    return text;
}

static bool is_renewed_by(opal_process_name_t name)
{
    return starts > 1 && name.jobid == OPAL_PROC_MY_NAME.jobid;
}

void mca_btl_dgram_modex_start(void)
{
    starts++;
}

/* The process that keeps PMIx open, or 0. A child of fork() must leave its parent's link alone. */
static pid_t keeper;

/*
 * If Open MPI is still running, it keeps one use: a later exit handler may end the session, and
 * otherwise mpirun sees that it did not finish. A start without dgram has added none to give up.
 */
static void hang_up(void)
{
    if (keeper != getpid()) {
        return;
    }
    if (!ompi_rte_initialized) {
        while (mca_btl_dgram_modex_release()) {
        }
    } else if (mca_btl_dgram_transport != NULL) {
        (void)mca_btl_dgram_modex_release();
    }
}

static bool hang_up_at_exit(void)
{
    return atexit(hang_up) == 0 && at_quick_exit(hang_up) == 0;
}

/*
 * Open MPI hangs up on the host's PMIx server after a session, and calls again for the next. PMIx
 * 5.0 may then count the rank as dead, which makes a later fence hang under any BTL. Its server
 * notes that a rank has finalized only after it has replied, and it strikes even such a rank from a
 * fence that a faster one has already opened.
 *
 * Each start adds a use, since Open MPI 5.0.7 takes none if PMIx is open, but always gives one up.
 */
void mca_btl_dgram_modex_outlast_session(void)
{
    bool first = keeper == 0;
    if (first && (!mca_btl_dgram_starts_for_session() || mca_btl_dgram_job_size() == 1)) {
        return;
    }
    keeper = getpid();
    if (!mca_btl_dgram_modex_retain() || (first && !hang_up_at_exit())) {
        mca_btl_dgram_modex_fail("PMIx cannot be kept open");
    }
}

const mca_base_component_t *mca_btl_dgram_tcp_component(void)
{
    return mca_btl_dgram_find_component(&opal_btl_base_framework, "tcp");
}

static bool put(const char *key, const void *bytes, size_t length)
{
    int status = OPAL_SUCCESS;
    OPAL_MODEX_SEND_STRING(status, MCA_BTL_DGRAM_MODEX_SCOPE, (char *)key, (uint8_t *)bytes,
                           (mca_btl_dgram_modex_length_t)length);
    return status == OPAL_SUCCESS;
}

bool mca_btl_dgram_modex_put(const char *key, const void *bytes, size_t length)
{
    return put(key, bytes, length) && (starts == 1 || put(numbered(key).chars, bytes, length));
}

static uint8_t *receive(opal_process_name_t name, const char *key, size_t *length)
{
    uint8_t *bytes = NULL;
    mca_btl_dgram_modex_length_t received = 0;
    int status = OPAL_SUCCESS;
    OPAL_MODEX_RECV_STRING(status, key, &name, &bytes, &received);
    *length = (size_t)received;
    return status == OPAL_SUCCESS ? bytes : NULL;
}

uint8_t *mca_btl_dgram_modex_await(opal_process_name_t name, const char *key, size_t *length)
{
    return receive(name, is_renewed_by(name) ? numbered(key).chars : key, length);
}

/*
 * PMIx may wait long for a key that never comes. But it fetches all of a process's keys together,
 * so one that is sure to come, btl/tcp's, is waited for in its place.
 */
static void fetch(opal_process_name_t name, const char *key)
{
    const mca_base_component_t *tcp = mca_btl_dgram_tcp_component();
    char *tcp_key = tcp != NULL ? mca_base_component_to_string(tcp) : NULL;
    size_t length = 0;
    free(receive(name, tcp_key != NULL ? tcp_key : key, &length));
    free(tcp_key);
}

uint8_t *mca_btl_dgram_modex_get(opal_process_name_t name, const char *key, size_t *length)
{
    uint8_t *bytes = mca_btl_dgram_modex_peek(name, key, length);
    if (bytes == NULL) {
        fetch(name, key);
        bytes = mca_btl_dgram_modex_peek(name, key, length);
    }
    if (bytes != NULL && is_renewed_by(name)) {
        free(bytes);
        return mca_btl_dgram_modex_await(name, key, length);
    }
    return bytes;
}

void mca_btl_dgram_modex_share(const opal_vpid_t *ranks, size_t count)
{
    if (!mca_btl_dgram_modex_commit() || !mca_btl_dgram_modex_fence(ranks, count)) {
        mca_btl_dgram_modex_fail("a PMIx fence failed");
    }
}

void mca_btl_dgram_modex_fail(const char *step)
{
    opal_show_help(MCA_BTL_DGRAM_HELP, "no agreement", true, opal_process_info.nodename, step);
    mca_btl_dgram_stop_job();
}
