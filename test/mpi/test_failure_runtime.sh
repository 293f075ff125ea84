# SPDX-License-Identifier: BSD-3-Clause
#
# MPI_Comm_spawn, MPI_Comm_accept and MPI_Comm_connect leave nobody waiting in the runtime.
# With DGRAM_TEST_STEPS=all each is cut at every step, which takes a while.
# shellcheck source=test/mpi/failure_lib.sh
source "$(dirname "$0")/failure_lib.sh"

export OMPI_MCA_btl_dgram_peer_timeout=0.5
job_seconds=15

# meet RUNNER spawn|accept|connect return|fatal CUTTER STEP FAULT: a spawn's children make it five.
meet() {
    local ranks=5
    [[ $2 != spawn ]] || ranks=3
    prepare_to_connect
    "$1" -n $ranks "$build/test/mpi/failure_runtime" "${@:2}"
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
        rm ready.*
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
check "by default a loss in a spawn ends the children too" --hosts 5 -- ends spawn 0 0 between=h1,h3

[[ ${DGRAM_TEST_STEPS-} == all ]] || exit 0
for call in spawn accept connect; do
    for cut in "0 between=h1,h3" "0 host=h1" "2 host=h3"; do
        # shellcheck disable=SC2086
        check "$call returns at every step of rank $cut" --hosts 5 -- every_step $call $cut
    done
done
