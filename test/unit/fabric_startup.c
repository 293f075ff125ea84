/* SPDX-License-Identifier: BSD-3-Clause */

/* Each allocation and each call of start-up fails in turn: a clear message, and nothing leaks. */
#include "test/unit/fabric_support.h"

#include <errno.h>
#include <ifaddrs.h>
#include <rdma/fabric.h>
#include <sys/mman.h>
#include <sys/socket.h>

/* Volatile, because the compiler assumes that allocating changes no variable. */
static volatile int calls_to_failure;
static volatile long held;

static bool fails(void)
{
    if (calls_to_failure == 0 || --calls_to_failure != 0) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

/* The linker sends the calls here. `holds` says how many resources a success takes. */
#define FALLIBLE(type, name, parameters, arguments, failure, holds) \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        if (fails()) {                                              \
            return failure;                                         \
        }                                                           \
        held += (holds);                                            \
        return __real_##name arguments;                             \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
FALLIBLE(void *, malloc, (size_t bytes), (bytes), NULL, 1)
FALLIBLE(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL, 1)
FALLIBLE(void *, reallocarray, (void *old, size_t count, size_t bytes), (old, count, bytes), NULL,
         old == NULL)
FALLIBLE(char *, strdup, (const char *text), (text), NULL, 1)
FALLIBLE(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
         (at, bytes, access, flags, file, offset), MAP_FAILED, 1)
FALLIBLE(int, getifaddrs, (struct ifaddrs **list), (list), -1, 0)
FALLIBLE(int, socket, (int family, int type, int protocol), (family, type, protocol), -1, 0)
FALLIBLE(int, bind, (int fd, const struct sockaddr *address, socklen_t length),
         (fd, address, length), -1, 0)
FALLIBLE(int, getsockopt, (int fd, int level, int name, void *value, socklen_t *length),
         (fd, level, name, value, length), -1, 0)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

void __real_free(void *memory);
void __wrap_free(void *memory);
int __real_munmap(void *start, size_t bytes);
int __wrap_munmap(void *start, size_t bytes);

void __wrap_free(void *memory)
{
    held -= memory != NULL;
    __real_free(memory);
}

int __wrap_munmap(void *start, size_t bytes)
{
    held--;
    return __real_munmap(start, bytes);
}

static void each_allocation_fails_in_turn(void **state)
{
    (void)state;
    size_t descriptors = open_descriptors();
    held = 0;
    int turn = 1;
    for (;; turn++) {
        calls_to_failure = turn;
        dgram_open_status_t status = try_open((dgram_fabric_config_t){0});
        bool failed = calls_to_failure == 0;
        calls_to_failure = 0;
        dgram_rails_close(&rails);
        assert_int_equal(held, 0);
        assert_int_equal(open_descriptors(), descriptors);
        assert_int_equal(status, failed ? DGRAM_OPEN_UNAVAILABLE : DGRAM_OPEN_OK);
        if (!failed) {
            break;
        }
        assert_contains(why.chars, "Provider fastudp, ");
        assert_contains(why.chars, " failed: Cannot allocate memory.");
    }
    assert_true(turn > 50);
}

static void a_destination_that_cannot_be_stored_can_be_added_later(void **state)
{
    (void)state;
    for (int turn = 1; turn <= 3; turn++) {
        held = 0;
        open_rails((dgram_fabric_config_t){0});
        calls_to_failure = turn;
        assert_int_equal(dgram_rail_resolve(rails.rail[0], dgram_channel_address(data)),
                         DGRAM_NO_DESTINATION);
        assert_int_equal(destination_of(data), 0);
        dgram_rails_close(&rails);
        assert_int_equal(held, 0);
    }
}

static void each_libfabric_call_fails_in_turn(void **state)
{
    (void)state;
    const dgram_fabric_config_t config = {.provider = "fake", .rd_num = 2, .prio_rd_num = 2};
    (void)load_fake();
    open_rails(config);
    dgram_rails_close(&rails);
    size_t descriptors = open_descriptors();
    int turn = 1;
    for (;; turn++) {
        fake_script_t *fake = load_fake();
        *fake = (fake_script_t){.personality = FAKE_USNIC, .failing_call = turn};
        dgram_open_status_t status = try_open(config);
        if (fake->failed_call == NULL) {
            break;
        }
        dgram_text_t words = {0};
        dgram_text_add(&words, ": %s failed: Input/output error.", fake->failed_call);
        assert_int_equal(status, DGRAM_OPEN_UNAVAILABLE);
        assert_contains(why.chars, words.chars);
        assert_int_equal(fake->open_objects, 0);
        assert_int_equal(open_descriptors(), descriptors);
    }
    assert_true(turn > 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        network_test(each_allocation_fails_in_turn),
        network_test(a_destination_that_cannot_be_stored_can_be_added_later),
        network_test(each_libfabric_call_fails_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
