#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Barrier and then MPI_Finalize: a rank may not leave while its last packet is still lost.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# Jobs mostly wait while they start and end, so several run at once.
finalize_repeatedly() {
    local lane lanes=()
    job_seconds=20
    for lane in 1 2 3 4 5; do
        (
            output=$PWD/output.$lane
            # Jobs that start together would race to make and remove one session folder.
            TMPDIR=$(mktemp -d)
            # Without Open MPI's own closing fence, only dgram keeps a rank from leaving early.
            export OMPI_MCA_async_mpi_finalize=$((lane % 2))
            for _ in {1..40}; do
                job -n 2 collectives last_barrier >"log.$lane"
                expect_no_output 'dgram lost'
            done
        ) &
        lanes+=($!)
    done
    for lane in "${!lanes[@]}"; do
        wait "${lanes[lane]}" || fail "$(<"log.$((lane + 1))")"
    done
    (($(lab dropped) > 100))
}

# The sender's message is small, so its send completes although the network is cut.
gives_up_aloud() {
    job -n 2 --mca async_mpi_finalize 1 --mca btl_dgram_peer_timeout 0.5 failure_cases last_words
    expect_output 'dgram lost contact with another rank as this one finalized'
    expect_output 'This rank: +rank 0 on h1'
    expect_output 'Peer: +rank 1 on h2'
    expect_output 'Cause: +timeout: it was silent for 0.5 s'
}

check "finalize names the peer whose data it gives up" -- gives_up_aloud
check "200 jobs finalize at 20% loss" --loss 20 -- finalize_repeatedly
check "a wildcard receive outlives a rank that has finalized" --hosts 3 -- \
    job -n 3 --mca async_mpi_finalize 1 hardship last_worker
