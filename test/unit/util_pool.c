/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/unit/protocol_test.h"

#include <sanitizer/asan_interface.h>

#pragma weak __asan_address_is_poisoned

CASE(the_block_put_back_last_is_used_first)
{
    dgram_pool_t pool = {0};
    void *first = dgram_pool_get(&pool, 100);
    void *second = dgram_pool_get(&pool, 128);
    assert_int_equal(pool.used_bytes, 256);
    dgram_pool_put(&pool, first, 100);
    dgram_pool_put(&pool, second, 128);
    void *larger = dgram_pool_get(&pool, 129);
    assert_true(larger != first && larger != second);
    assert_ptr_equal(dgram_pool_get(&pool, 65), second);
    dgram_pool_put(&pool, second, 65);
    dgram_pool_put(&pool, larger, 129);
    dgram_pool_drain(&pool);
    assert_int_equal(pool.idle_bytes, 0);
}

CASE(a_pool_keeps_only_so_much_idle_memory)
{
    enum {
        BLOCKS = 256
    };
    dgram_pool_t pool = {0};
    void *block[BLOCKS];
    for (unsigned i = 0; i < BLOCKS; i++) {
        block[i] = dgram_pool_get(&pool, DGRAM_MIB);
    }
    for (unsigned i = 0; i < BLOCKS; i++) {
        dgram_pool_put(&pool, block[i], DGRAM_MIB);
    }
    assert_in_range(pool.idle_bytes, DGRAM_MIB, BLOCKS / 4 * DGRAM_MIB);
    dgram_pool_drain(&pool);
}

CASE(a_block_is_poisoned_after_its_return_to_the_pool)
{
    dgram_pool_t pool = {0};
    for (unsigned uses = 0; uses < 2; uses++) {
        char *block = dgram_pool_get(&pool, 100);
        assert_false(__asan_address_is_poisoned(block) || __asan_address_is_poisoned(block + 99));
        assert_true(__asan_address_is_poisoned(block + 100));
        dgram_pool_put(&pool, block, 100);
        assert_true(__asan_address_is_poisoned(block) && __asan_address_is_poisoned(block + 99));
    }
    dgram_pool_drain(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_block_put_back_last_is_used_first),
        cmocka_unit_test(a_pool_keeps_only_so_much_idle_memory),
    };
    const struct CMUnitTest under_asan[] = {
        cmocka_unit_test(a_block_is_poisoned_after_its_return_to_the_pool),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (__asan_address_is_poisoned != NULL) {
        failures += cmocka_run_group_tests(under_asan, NULL, NULL);
    }
    return failures;
}
