#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Which peers are lost and which are not, and how a job ends when one is.
# shellcheck source=test/mpi/failure_lib.sh
source "$(dirname "$0")/failure_lib.sh"

# Long enough to tell a rank that probed the victim from one that was later told to.
strangers() {
    lab cut host=h8
    OMPI_MCA_btl_dgram_peer_timeout=2 job -n 8 failure_cases strangers
}

# in_session first|second
in_session() {
    lab cut
    job -n 2 failure_cases in_session "$1"
}

acquaintances() {
    OMPI_MCA_btl_dgram_peer_timeout=2 job -n 8 failure_cases acquaintances
}

# meanwhile COMMAND...: runs it once the job's two ranks are exchanging messages.
meanwhile() {
    {
        until [[ -s pid.0 && -s pid.1 ]]; do
            sleep 0.02
        done
        "$@"
    } &
}

then_stop() {
    "$@"
    sleep 0.3
    touch stop
}

carries_on_after() {
    meanwhile then_stop "$@"
    job -n 2 failure_cases return_errors exchange
    wait $!
    expect_lines 2 'ended with MPI_SUCCESS'
}

# is_lost_after CAUSE COMMAND...: rank 0 is the one that suffers a local fault.
is_lost_after() {
    meanwhile "${@:2}"
    job -n 2 failure_cases return_errors exchange
    expect_output "rank 0 ended with .*dgram lost rank 1 on h2: $1"
    expect_output "rank 1 ended with .*dgram lost rank 0 on h1: "
}

# for_a_while SECONDS FAULT CURE
for_a_while() {
    $2
    sleep "$1"
    $3
}

refuse_sends() {
    lab on h1 nft 'table inet refuse {
        chain out { type filter hook output priority 0; meta l4proto udp drop; }
    }'
}

allow_sends() {
    lab on h1 nft delete table inet refuse
}

passing_send_failures() {
    for_a_while 0.3 refuse_sends allow_sends
    sleep 0.3
    for_a_while 0.3 "lab on h1 ip route add unreachable 10.77.0.2" \
        "lab on h1 ip route del unreachable 10.77.0.2"
}

passing_provider_errors() {
    local enobufs=105
    for_a_while 0.3 "fake error=$enobufs send_refusals=forever" "fake send_refusals=0"
    sleep 0.3
    fake send_errors=3 receive_errors=3 cq_errors=3 eq_errors=1 read_failures=3
}

link_goes_down() {
    fake rank=0 eq_errors=forever
    lab cut
}

blackout() {
    unset OMPI_MCA_btl_dgram_peer_timeout
    carries_on_after for_a_while 20 "lab cut" "lab mend"
}

signal_ranks() {
    local pids
    mapfile -t pids < <(cat "${@:2}")
    kill "-$1" "${pids[@]}"
}

# suspend PID-FILE...
suspend_ranks() {
    for_a_while 2 "signal_ranks STOP $*" "signal_ranks CONT $*"
}

stopped_neighbour() {
    btl=dgram,vader,self
    OMPI_MCA_coll_base_verbose=10 carries_on_after suspend_ranks pid.1
    expect_output 'coll:dgram: guarding'
}

data_port_cut() {
    export OMPI_MCA_btl_dgram_port_min=7000 OMPI_MCA_btl_dgram_port_range=2
    is_lost_after timeout lab cut port=7000
}

expect_one_message() {
    expect_lines 1 'dgram lost contact'
    expect_output 'This rank: +rank [01] on h[12]'
    expect_output 'Peer: +rank [01] on h[12]'
    expect_output 'Cause: +timeout'
    expect_output '10\.77\.0\.[12]:.* -> 10\.77\.0\.[12]:'
    expect_output 'debugger'
    expect_output 'btl_dgram_peer_timeout'
    expect_no_output 'An error occurred|Process received signal'
}

# ends_the_job MPIRUN-ARGUMENT...
ends_the_job() {
    job_seconds=10
    meanwhile lab cut
    failing_job -n 2 "$@"
    expect_one_message
}

# ends_unaided SCENARIO MPIRUN-ARGUMENT...
ends_unaided() {
    job_seconds=10
    failing_job -n 2 "${@:2}" failure_cases return_errors "$1"
    expect_one_message
}

with_vprotocol() {
    OMPI_MCA_pml=ob1,v "$@"
}

monitored() {
    OMPI_MCA_pml=ob1,monitoring job -n 4 --mca pml_monitoring_enable 1 "$@"
}

# Fails each of rank 1's allocations in turn, up to the guard's first.
no_memory_for_guard() {
    local place
    export OMPI_MCA_odls_base_sigkill_timeout=0
    for ((place = 1; place < 200; place++)); do
        try_job -n 2 -x "FAILING_PLACE=$place" --mca coll_base_verbose 10 for_rank.sh 1 \
            "LD_PRELOAD=$build/test/mpi/.libs/no_memory.so" collectives barrier >/dev/null || true
        expect_output '^failing the call'
        ! grep -q 'coll/dgram: out of memory' "$output" || break
        expect_no_output 'staying out: [Oo]ut of'
    done
    expect_no_output 'h2:.*coll:dgram: guarding'
}

freed_under_reduction() {
    MALLOC_PERTURB_=165 job -n 2 -x MALLOC_PERTURB_ failure_free freed_under_reduction
}

namesakes() {
    prepare_to_spawn_repeatedly
    job -n 1 failure_cases namesakes
}

# Ranks 0 and 2 are on the first of two hosts.
sharing_a_host() {
    btl=dgram,vader,self
    job -n 3 "$@"
}

race() {
    OMPI_MCA_btl_dgram_peer_timeout=0.5 job -n 2 -x OMPI_MPI_THREAD_LEVEL=3 failure_races "$1"
}

stays_out() {
    export OMPI_MCA_coll_base_verbose=10
    btl=tcp,self job -n 2 collectives barrier
    expect_output 'coll:dgram: staying out: btl/dgram is not in use'
    OMPI_MCA_pml=cm job -n 2 --mca mtl ofi --mca mtl_ofi_provider_include 'tcp;ofi_rxm' \
        collectives barrier
    expect_output 'coll:dgram: staying out: the PML is not ob1'
}

many_communicators() {
    btl=dgram,vader,self
    job -n 2 failure_free many_communicators
}

example_saves_its_state() {
    {
        until [[ -e output ]] && grep -q '^step' output; do
            sleep 0.02
        done
        lab cut host=h3
    } &
    job -n 3 "$build/examples/survive"
    expect_lines 3 'dgram lost rank .*; saved step [0-9]+ in state\.[012]$'
    [[ -s state.0 && -s state.1 && -s state.2 ]] || fail "a rank saved nothing"
}

check "each kind of wait finds a peer lost that it never spoke to" --hosts 8 -- strangers
check "each kind of wait finds a peer lost that owes no ACK" --hosts 8 -- acquaintances
check "a peer that reappears is told that it was lost" -- job -n 2 failure_cases reappearance
for way in calling waiting; do
    check "a rank that keeps $way in vain releases its senders on shared memory" -- \
        sharing_a_host failure_cases keep_$way
done
check "so does one that leaves its collective and computes" -- \
    sharing_a_host failure_cases return_errors root_walks_away
check "MPI_Waitall returns if the first loss lands as it goes to sleep" -- race waitall
check "a loss leaves alone a schedule that another thread recycles" -- race recycled_schedule
check "errors go to the handler of the call's communicator" -- job -n 2 failure_cases own_handler
check "MPI_Intercomm_create fails if its leaders are apart" --hosts 4 -- \
    job -n 4 failure_cases leaders_apart
check "it does so beneath coll/monitoring too" --hosts 4 -- \
    job -n 4 --mca pml_monitoring_enable 1 failure_cases leaders_apart
check "and on top of pml/monitoring" --hosts 4 -- monitored failure_cases leaders_apart
check "MPI_Intercomm_create fails if its leaders are parted midway" --hosts 4 --wire -- \
    job -n 4 failure_cases leaders_parted
check "two spawned jobs on one host are both lost" -- namesakes
for turn in first second; do
    ! on_open_mpi_5 || check "the first communicator of a $turn session fails" -- in_session $turn
done
check "errors are returned whichever components a communicator prefers" -- \
    job -n 2 -x 'PREFERENCES=tuned ^han basic,libnbc,^han tuned,dgram' \
    failure_cases return_errors preferences
check "a blocking probe fails if its peer has finalized" -- \
    job -n 2 --mca async_mpi_finalize 1 failure_cases return_errors probe_for_leaver
check "a cut of the data port alone is a loss" -- data_port_cut
check "sends that keep being refused are a loss" -- is_lost_after '' refuse_sends
check "a lasting completion error is named as one" -- \
    with_fake is_lost_after 'provider error' fake rank=0 send_errors=forever receive_errors=forever
check "so is a completion queue that cannot be read" -- \
    with_fake is_lost_after 'provider error' fake rank=0 read_failures=forever
check "so is an event queue error with which traffic stops" -- \
    with_fake is_lost_after 'provider error' link_goes_down

check "sends that fail for a moment are no loss" -- carries_on_after passing_send_failures
check "passing provider errors are no loss" -- with_fake carries_on_after passing_provider_errors
check "a blackout of 20 s is no loss" -- blackout
check "a suspended job loses nobody" -- carries_on_after suspend_ranks pid.0 pid.1
check "a rank that computes is not lost" --hosts 3 -- job -n 3 failure_cases busy_peer
check "a stopped rank on shared memory is not lost" --hosts 1 -- stopped_neighbour

check "by default a loss ends the job with one message" -- ends_the_job failure_cases exchange
check "so it does if only another communicator returns errors" -- \
    ends_the_job failure_cases tolerant_library exchange
check "so it does if nothing waits on the peer" -- ends_the_job failure_cases unheeded_send
check "so it does without coll/dgram" -- \
    ends_the_job --mca coll ^dgram failure_cases return_errors exchange
for wait in receive receive_any probe; do
    check "and then even for a rank that only waits, in a $wait" -- \
        ends_unaided only_$wait --mca coll ^dgram
done
# Open MPI 5's vprotocol fails at a small send, on shared memory too.
on_open_mpi_5 || check "or beneath a PML wrapper that is not known" -- \
    with_vprotocol ends_unaided only_receive --mca vprotocol pessimist
for preference in han ^sm,dgram; do
    check "so it does if a communicator prefers $preference" -- \
        ends_unaided preferences -x PREFERENCES=$preference
done
check "a rank with no memory for the guard ends the job at once" -- no_memory_for_guard

check "a reduction outlives its communicator" -- freed_under_reduction
check "a long probe keeps receives in order" -- job -n 2 failure_free long_probe
check "a rank that was probed for may finalize" -- \
    job -n 2 --mca async_mpi_finalize 1 failure_free probed_leaver
check "a rank that is late out of MPI_Finalize loses nobody" -- job -n 2 failure_free late_release
check "coll/dgram stays out without dgram or ob1" -- stays_out
check "100,000 communicators leak nothing" --hosts 1 -- many_communicators
check "nor do communicators that han has joined" -- \
    job -n 2 --mca coll_han_priority 35 failure_free spanning_communicators
check "the example saves its state" --hosts 3 -- example_saves_its_state
