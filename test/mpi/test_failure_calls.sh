#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Every kind of call, and every algorithm of coll/tuned, returns the real error on every rank.
# shellcheck source=test/mpi/failure_lib.sh
source "$(dirname "$0")/failure_lib.sh"

# survives RANKS threads|single calls|derived|large|tuned FAULT-COMMAND
survives() {
    echo "DGRAM_TEST_SEED=$DGRAM_TEST_SEED"
    OMPI_MCA_coll_tuned_use_dynamic_rules=1 job -n "$1" failure "$2" "$3" "$DGRAM_TEST_SEED" "$4"
    expect_lines "$1" 'trials passed$'
}

# han is Open MPI 5's choice for such a job, and is made 4.1's too.
beside_shared_memory() {
    btl=dgram,vader,self
    OMPI_MCA_coll_han_priority=35 survives "$@"
}

with_default_sizes() {
    unset OMPI_MCA_btl_dgram_eager_limit OMPI_MCA_btl_dgram_max_send_size
    "$@"
}

cq_error=$(fake_command rank=3 send_errors=forever receive_errors=forever)
for mode in single threads; do
    check "every call fails when a host is cut off, $mode" --hosts 4 -- \
        survives 4 $mode calls 'lab cut host=h4'
    check "every call fails when one link is cut, $mode" --hosts 4 -- \
        survives 4 $mode calls 'lab cut between=h1,h4'
    check "every call fails when a link is cut one way, $mode" --hosts 4 -- \
        survives 4 $mode calls 'lab cut from=h4 to=h1'
    check "every call fails on a lasting completion error, $mode" --hosts 4 -- \
        with_fake survives 4 $mode calls "$cq_error"
done
for mode in single threads; do
    check "collectives fail in time while a live partner computes, $mode" --hosts 3 -- \
        with_default_sizes job -n 3 failure_detach $mode
done
check "every call fails with a derived datatype" --hosts 4 -- \
    survives 4 threads derived 'lab cut between=h1,h4'
check "every call fails at the default fragment sizes" --hosts 4 -- \
    with_default_sizes survives 4 threads large 'lab cut host=h4'
check "every call fails beside shared memory" --hosts 3 -- \
    beside_shared_memory 6 single calls 'lab cut host=h3'

# The victim is the last rank, so these also show that a collective returns the error of a later,
# failed request when its earlier ones have succeeded or are pending.
check "every tuned algorithm fails when a host is cut off, threads" --hosts 4 -- \
    survives 4 threads tuned 'lab cut host=h4'
check "every tuned algorithm fails when one link is cut, threads" --hosts 5 -- \
    survives 5 threads tuned 'lab cut between=h1,h5'
check "every tuned algorithm fails when a link is cut one way, single" --hosts 7 -- \
    survives 7 single tuned 'lab cut from=h1 to=h7'
