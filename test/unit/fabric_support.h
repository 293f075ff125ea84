/* SPDX-License-Identifier: BSD-3-Clause */

/* What the tests of fastudp and the fabric layer share. */
#ifndef FABRIC_SUPPORT_H
#define FABRIC_SUPPORT_H

#include "opal/dgram/fabric/rail.h"
#include "test/fake/script.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))
#define RECORD_ENTRIES 256

#define assert_contains(text, part)                       \
    do {                                                  \
        if (strstr(text, part) == NULL) {                 \
            fail_msg("\"%s\" is not in: %s", part, text); \
        }                                                 \
    } while (0)

/* Each test runs in a network namespace of its own, which starts with only loopback. */
#define network_test(function) \
    cmocka_unit_test_setup_teardown(function, enter_network, leave_network)
int enter_network(void **state);
int leave_network(void **state);
/* Runs lines of "ip -batch". */
void ip(const char *commands);

/* What the listener has been given since the test began, or since forget(). */
typedef struct record {
    size_t arrivals;
    size_t packets;
    size_t bytes;
    size_t damaged; /* packets that are not as post() filled them */
    dgram_arrival_t last;
    dgram_address_t source;
    size_t faults;
    dgram_fault_t fault[RECORD_ENTRIES];
    dgram_text_t line; /* the last fault's */
} record_t;

extern record_t seen;
extern dgram_channel_listener_t recorder;
extern dgram_rails_t rails;
extern dgram_text_t why;
extern char log_lines[];
/* Of the first rail. */
extern dgram_channel_t *data;
extern dgram_channel_t *priority;

/* Loads the fake provider, with a blank script. It must come before any use of libfabric's core. */
fake_script_t *load_fake(void);

/* Both close the rails that are open first. */
dgram_open_status_t try_open(dgram_fabric_config_t config);
void open_rails(dgram_fabric_config_t config);

dgram_destination_t destination_of(const dgram_channel_t *channel);
/* A port of the first rail's address where nothing listens. */
dgram_destination_t closed_port(void);
void post(dgram_channel_t *channel, dgram_destination_t to, size_t length, size_t packet_bytes);
void send_to_self(dgram_channel_t *channel, size_t length, size_t packet_bytes);
/* Polls until nothing is left to read. */
void drain(dgram_channel_t *channel);
void forget(void);
bool readable(int descriptor);
size_t open_descriptors(void);

#endif
