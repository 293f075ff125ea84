#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Threads, dynamic processes, fork, signals, giant messages and late starters.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

threads_on_two_rails() {
    local rail
    export OMPI_MPI_THREAD_LEVEL=3
    for rail in 0 1; do
        lab loss 2 rail=$rail name=rail$rail
    done
    carries 2 threads "$@"
    (($(lab dropped rail0) > 0 && $(lab dropped rail1) > 0)) || fail "a rail carried nothing"
}

# Every child, as well as the two parents, prints its counters.
jobs_meet() {
    local children=$1
    job -n 2 --mca btl_dgram_peer_timeout 1 processes "$2"
    (($(grep -c 'final: messages_sent=[1-9].* peers_lost=0' "$output") == 2 + children))
}

# The wait is longer than both timeouts, of which nothing may run out before a rank has started.
late_starter() {
    btl=dgram,tcp,self
    export OMPI_MCA_btl_dgram_peer_timeout=1 OMPI_MCA_btl_dgram_connect_timeout=1
    carries 3 sh -c "[ \$OMPI_COMM_WORLD_RANK != 1 ] || sleep 2.5; exec collectives barrier"
}

giant_messages() {
    job -n 2 giant around_the_limits
    expect_counter bytes_received -gt $((16 << 30)) 1
}

check "8 threads on two rails, 2% loss" --rails 2 --wire -- \
    threads_on_two_rails messages collectives one_sided
check_spawning "spawn and disconnect, 1% loss" --hosts 3 --loss 1 -- jobs_meet 6 spawn
check_spawning "connect, accept and disconnect, 1% loss" --hosts 3 --loss 1 -- jobs_meet 2 accept
check "fork and signals, 1% loss" --loss 1 -- carries 2 processes forks signals
check "a rank starts seconds late" --hosts 3 -- late_starter
check "messages around 2 GiB and over 4 GiB" -- giant_messages
