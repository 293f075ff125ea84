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

# jobs_meet SCENARIO MEETINGS CHILDREN [MPIRUN-OPTION...]: each child, as well as the two parents,
# prints its counters.
jobs_meet() {
    prepare_to_spawn_repeatedly
    MEETINGS=$2 job -n 2 -x MEETINGS --mca btl_dgram_peer_timeout 1 "${@:4}" processes "$1"
    (($(grep -c 'final: messages_sent=[1-9].* peers_lost=0' "$output") == 2 + $3))
}

spawns_on_one_host() {
    on_the_hub 5
    jobs_meet spawn 3 6
    expect_counter packets_resent -gt 0
}

# The wait is longer than both timeouts, of which nothing may run out before a rank has started.
late_starter() {
    btl=dgram,tcp,self
    export OMPI_MCA_btl_dgram_peer_timeout=1 OMPI_MCA_btl_dgram_connect_timeout=1
    carries 3 sh -c "[ \$OMPI_COMM_WORLD_RANK != 1 ] || sleep 2.5; exec collectives barrier"
}

# Each session has new ports, and with tcp selectable a new check of the hosts.
sessions_in_turn() {
    btl=dgram,tcp,self
    job -n 2 sessions
    (($(grep -c 'final: messages_sent=[1-9]' "$output") == 6))
}

giant_messages() {
    job -n 2 giant around_the_limits
    expect_counter bytes_received -gt $((16 << 30)) 1
}

check "8 threads on two rails, 2% loss" --rails 2 --wire -- \
    threads_on_two_rails messages collectives one_sided
# Over tcp too, Open MPI 5.0.7 fails at a second spawn or connect across hosts.
spawns=3 connections=5
! on_open_mpi_5 || spawns=1 connections=1
check "spawn and disconnect, 1% loss" --hosts 3 --loss 1 -- jobs_meet spawn $spawns $((2 * spawns))
check "spawn again and again on one host, 5% loss" --hosts 1 -- spawns_on_one_host
check "connect, accept and disconnect, 1% loss" --hosts 3 --loss 1 -- jobs_meet accept $connections 2
check "fork and signals, 1% loss" --loss 1 -- carries 2 processes forks signals
! on_open_mpi_5 || check "three sessions in turn" -- sessions_in_turn
check "a rank starts seconds late" --hosts 3 -- late_starter
check "messages around 2 GiB and over 4 GiB" -- giant_messages
