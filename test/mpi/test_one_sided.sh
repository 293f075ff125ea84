#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Windows, with Open MPI's choice of osc component left as it is installed.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

serves() {
    carries "$@"
    expect_counter one_sided_started -gt 0 0
    expect_counter one_sided_served -gt 0 1
}

beside_shared_memory() {
    btl=dgram,vader,self
    "$@"
}

# A third of the packets between the two hosts are also copied straight to the other's port.
exactly_once() {
    local host
    for host in 1 2; do
        lab on hub nft "table netdev twice { chain h$host {
            type filter hook ingress device h${host}r0 priority 0;
            meta l4proto udp numgen random mod 3 0 dup to h$((3 - host))r0; }; }"
    done
    serves 2 atomics exactly_once order
    expect_counter packets_duplicate -gt 0
}

leaves_alone() {
    job "$@"
    expect_no_output 'one_sided_started=[1-9]'
}

# If ob1 used the module, it would write past the end of a short buffer.
hidden_from_ob1() {
    leaves_alone -n 2 --mca pml_ob1_use_all_rdma 1 point_to_point truncation
}

# Each rank picks a window's transport alone, so one that differed would hang the rest.
after_falling_back() {
    btl=dgram,tcp,self
    lab cut proto=udp from=h3
    leaves_alone -n 3 --mca osc ^ucx put_get one_window
    expect_output 'will use tcp instead'
}

under_ucx() {
    export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=tcp,self
    btl=dgram,tcp,self
    leaves_alone -n 2 --mca osc ^none -x UCX_TLS put_get one_window
}

# Windows within a host stay with osc/rdma, and those across hosts do not.
monitored() {
    btl=dgram,vader,self
    OMPI_MCA_pml=ob1,monitoring serves 4 --mca pml_monitoring_enable 1 \
        --mca pml_monitoring_enable_output 1 put_get "$@"
    expect_output '^S\s+0\s+1\s+[1-9][0-9]* bytes'
}

refuses_access() {
    failing_job -n 2 window_rules beyond_the_attached
    expect_output "reached outside its target's window"
    expect_output 'Target: +rank 1 on h2'
    expect_output 'Range: +4 bytes at address 0x[0-9a-f]*3fd'
}

ends_the_job() {
    failing_job -n 2 --mca btl_dgram_peer_timeout 0.4 lost_target "$1"
    expect_output 'dgram lost contact with another rank'
    expect_output 'Peer: +rank 1 on h2'
    expect_no_output FAILED
}

# The barrier is by recursive doubling, so that it needs the link that is cut.
free_fails() {
    job -n 4 --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_barrier_algorithm 3 \
        --mca btl_dgram_peer_timeout 0.4 lost_target parted_in_free
    expect_counter peers_lost -eq 2
}

check "puts and gets, clean" -- serves 2 put_get modes large strided many_transfers absent_target
check "puts and gets, 5% loss" --loss 5 -- serves 2 put_get modes strided short_lived absent_target
check "large puts and gets on two rails, 1% loss" --rails 2 --loss 1 -- serves 2 put_get large
check "puts and gets, 3 hosts of 2 ranks, 1% loss" --hosts 3 --loss 1 -- \
    beside_shared_memory serves 6 put_get modes small_groups
check "puts and gets without shared memory" -- serves 3 put_get one_window small_groups
check "epochs, ranges and attachments" -- \
    serves 3 window_rules epochs ranges uneven attachments empty_attachments unflushed \
    requests_start_alone local_completion own_memory never_freed
check "nested datatypes, forwards and backwards" -- serves 2 shapes nested
check "every reduction on every type" -- serves 2 reductions every_type long_arrays
check "runs of like calls" --hosts 3 -- serves 3 repeats varied strays
check "runs of like calls from threads" -- serves 2 -x OMPI_MPI_THREAD_LEVEL=3 repeats threads
check "atomics, clean" -- serves 2 atomics bounded_memory streams order swap_widths
check "atomics apply once, with duplicates and 10% loss" --loss 10 -- exactly_once
check "atomics apply once, 2 hosts of 2 ranks, 3% loss" --loss 3 -- \
    beside_shared_memory serves 4 atomics exactly_once streams order
check "windows on one host stay on shared memory" -- \
    beside_shared_memory leaves_alone -n 2 --host h1:2 put_get one_window
check "ob1 never uses the one-sided module" -- hidden_from_ob1
check "windows work after a fall back to tcp" --hosts 3 -- after_falling_back
check "windows under pml/ucx are left to osc/ucx" -- under_ucx
check "monitored windows, the first across hosts" -- monitored one_window small_groups
check "monitored windows, the first within a host" -- monitored side_by_side
check "access outside a window ends the job" -- refuses_access
check "a get from a lost target ends the job" -- ends_the_job get
check "accumulating at a lost target ends the job" -- ends_the_job accumulate
check "waiting for a lost origin ends the job" -- ends_the_job wait_for_origin
check "waiting for a lost target's post ends the job" -- ends_the_job wait_for_post
check "waiting for a lost rank's lock ends the job" -- ends_the_job wait_for_lock
check "a freed window awaits nobody" -- \
    serves 2 --mca btl_dgram_peer_timeout 0.4 lost_target after_free
check "freeing a window fails between parted ranks" --hosts 4 -- free_fails
