/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The libfabric provider "fake". It carries packets over UDP, plays the part of hardware that the
 * tests cannot have, aborts if its client breaks libfabric's rules, and fails when told to.
 *
 * A unit test changes the exported `fake_script`. An MPI job sets DGRAM_FAKE to words such as
 * "personality=efa send_errors=5", or DGRAM_FAKE_FILE to a file of them, which is read again
 * whenever it is replaced. The names are those of the members. A count may be "forever". The words
 * after rank=N are for that rank only.
 */
#ifndef FAKE_SCRIPT_H
#define FAKE_SCRIPT_H

#include <stddef.h>

#define FAKE_FOREVER (-1)
#define FAKE_PROVIDER_ERROR 4242
#define FAKE_PROVIDER_TEXT "scripted\nfailure"

typedef enum fake_personality {
    FAKE_PLAIN,
    FAKE_USNIC, /* a prefix of 64 bytes, and local registration */
    FAKE_EFA,   /* a prefix of 40 bytes, local registration, and 32 opaque bytes of address */
    FAKE_VERBS, /* as efa, but with a prefix on receives only */
    FAKE_PERSONALITIES
} fake_personality_t;

typedef struct fake_script {
    fake_personality_t personality;

    /* Queue lengths; 0 grants whatever is asked for, and at least 1024 for TX and RX. */
    int tx_size;
    int rx_size;
    int cq_size;
    int endpoint_rx_size; /* what fi_endpoint() cuts RX down to */

    int error; /* of each failure below; 0 for FI_EIO */

    /* How many more times each thing happens. */
    int send_refusals;    /* fi_sendmsg() returns the error */
    int receive_refusals; /* fi_recvmsg() returns the error */
    int send_errors;      /* a send is dropped and completes in error */
    int receive_errors;   /* an arrival is dropped and completes in error */
    int cq_errors;        /* an error entry of no operation, one for every other read at most */
    int read_failures;    /* fi_cq_read() returns the error */
    int readerr_failures; /* fi_cq_readerr() returns the error, and the entry stays */
    int eq_errors;
    int eq_read_failures;

    int hold_sends;   /* while it is not 0, no send completes */
    int failing_call; /* counts down the calls of start-up, and fails the one that reaches 0 */

    /* What the fake has seen. */
    const char *failed_call;
    int open_objects;
    int posted_receives;
    int posted_sends; /* in all */
    int sends_with_more;
    size_t cq_sizes[2]; /* of the last two CQs that were opened, the older first */
} fake_script_t;

#endif
