/* SPDX-License-Identifier: BSD-3-Clause */

/* Each allocation and system call that opens the transport fails in turn, libevent's included. */
#include "opal/dgram/transport/transport.h"
#include "test/unit/fabric_support.h"
#include "test/unit/fallible.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
FALLIBLE(void *, realloc, (void *old, size_t bytes), (old, bytes), NULL, old == NULL)
FALLIBLE(int, getentropy, (void *out, size_t bytes), (out, bytes), -1, 0)
FALLIBLE(int, timerfd_create, (int clock, int flags), (clock, flags), -1, 0)
FALLIBLE(int, pthread_create,
         (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
         (thread, attributes, run, argument), ENOMEM, 0)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

static void each_allocation_fails_in_turn(void **state)
{
    (void)state;
    const dgram_transport_config_t config = {.peer_timeout = DGRAM_NEVER,
                                             .connect_timeout = DGRAM_SECOND,
                                             .report_interval = DGRAM_SECOND * 100};
    size_t descriptors = open_descriptors();
    int thread_failures = 0;
    event_set_mem_functions(malloc, realloc, free);
    held = 0;
    for (int turn = 1;; turn++) {
        dgram_transport_t *transport = NULL;
        why = (dgram_text_t){0};
        calls_to_failure = turn;
        dgram_open_status_t status = dgram_transport_open(&config, &transport, &why);
        bool failed = calls_to_failure == 0;
        calls_to_failure = 0;
        assert_int_equal(status, failed ? DGRAM_OPEN_UNAVAILABLE : DGRAM_OPEN_OK);
        if (!failed) {
            dgram_transport_close(transport);
        }
        assert_int_equal(held, 0);
        assert_int_equal(open_descriptors(), descriptors);
        if (!failed) {
            break;
        }
        assert_null(transport);
        assert_contains(why.chars, " memory");
        thread_failures += strstr(why.chars, "The background thread cannot start") != NULL;
    }
    assert_true(thread_failures > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {network_test(each_allocation_fails_in_turn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
