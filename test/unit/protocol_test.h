/* SPDX-License-Identifier: BSD-3-Clause */

/* What the cmocka tests of the protocol and of util/ share. */
#ifndef PROTOCOL_TEST_H
#define PROTOCOL_TEST_H

#include "test/unit/protocol_rig.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CASE(name) static void name(__attribute__((unused)) void **state)

static inline int connect_rig(__attribute__((unused)) void **state)
{
    rig_open_connected();
    return 0;
}

/* Closing asserts that the pools are whole. */
static inline int close_rig(__attribute__((unused)) void **state)
{
    rig_close();
    return 0;
}

#define CONNECTED(name) cmocka_unit_test_setup_teardown(name, connect_rig, close_rig)

#endif
