#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# MPI_Comm_spawn, MPI_Comm_accept and MPI_Comm_connect leave nobody waiting in the runtime.
# With DGRAM_TEST_STEPS=all each is cut at every step, which takes a while.
# shellcheck source=test/mpi/failure_lib.sh
source "$(dirname "$0")/failure_lib.sh"

export OMPI_MCA_btl_dgram_peer_timeout=0.5
job_seconds=15
children=h4,h5

# meet RUNNER spawn|accept|connect return|fatal CUTTER STEP FAULT: a spawn's children make it five.
meet() {
    local ranks=5
    [[ $2 != spawn ]] || ranks=3
    prepare_to_spawn_repeatedly
    "$1" -n $ranks "$build/test/mpi/failure_runtime" "${@:2}" $children
}

# returns spawn|accept|connect CUTTER STEP FAULT
returns() {
    meet job "$1" return "${@:2}"
    expect_lines 5 '(failed|succeeded) on rank'
}

fails() {
    returns "$@"
    expect_lines 3 "^$1 failed on rank [012]"
}

# No notice from the first group's leader reaches the second.
both_groups_fail() {
    returns accept 0 0 host=h1
    expect_lines 5 'failed on rank'
}

# Their handlers are still fatal, and the parents wait for them in the runtime.
children_part_in_init() {
    children=h1,h2
    fails spawn 0 0 host=h1
}

with_unguarded_child() {
    prepare_to_spawn_repeatedly
    job -n 1 failure_cases guarded_parent
}

ends() {
    meet failing_job "$1" fatal "${@:2}"
    expect_output 'dgram lost (contact|rank)'
    expect_no_output 'Process received signal|FAILED on rank'
}

# every_step spawn|accept|connect CUTTER FAULT
every_step() {
    local step
    for ((step = 0; ; step++)); do
        returns "$1" "$2" $step "$3"
        grep -q 'cut in the call' "$output" || break
        rm ready.* written
        lab mend
    done
    ((step > 4))
}

for call in spawn accept; do
    check "$call fails on a broken communicator" --hosts 5 -- fails $call 0 -1 host=h3
done
for call in spawn connect; do
    check "$call fails if one rank misses the list of members" --hosts 5 -- \
        fails $call 0 0 between=h1,h3
done
check "accept fails while the new communicator is agreed" --hosts 5 -- fails accept 2 7 host=h3
check "connect fails too if the accepting leader is cut off" --hosts 5 -- both_groups_fail
check "children cannot write to parents whose leader is cut off" --hosts 5 -- fails spawn 0 0 host=h1
check "a job joins forces with one that lacks coll/dgram" --hosts 3 -- with_unguarded_child
check "by default a loss in a spawn ends the children too" --hosts 5 -- ends spawn 0 0 between=h1,h3
# Open MPI 4.1 would put both on the first host.
! on_open_mpi_5 ||
    check "children who lose each other in MPI_Init let their parents go" --hosts 5 -- children_part_in_init

[[ ${DGRAM_TEST_STEPS-} == all ]] || exit 0
for call in spawn accept connect; do
    for cut in "0 between=h1,h3" "0 host=h1" "2 host=h3"; do
        # shellcheck disable=SC2086
        check "$call returns at every step of rank $cut" --hosts 5 -- every_step $call $cut
    done
done
