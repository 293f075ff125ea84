#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Jobs that may use tcp: all ranks must use dgram, or all must do without it.
# shellcheck source=test/mpi/networks.sh
source "$(dirname "$0")/networks.sh"

btl=dgram,tcp,self
# Open MPI would otherwise hide a warning that came twice.
export OMPI_MCA_orte_base_help_aggregate=0 OMPI_MCA_opal_base_help_aggregate=0

# Only for a rank per host. With more, Open MPI 4.1 now and then fails in MPI_Init, over tcp too.
on_demand=(--mca pmix_base_async_modex 1 --mca pmix_base_collect_data 0)
other_version=LD_PRELOAD=$build/test/mpi/.libs/other_version.so
without_dgram=OMPI_MCA_btl=tcp,self

expect_fallback() {
    (($(grep -c '^dgram cannot \(carry\|run on\)' "$output") == 1)) || fail "not one warning"
    expect_output 'the whole job will use tcp'
    expect_output "$1"
    expect_no_output 'dgram stats'
}

good_network_uses_dgram() {
    carries 6 "$@" --mca btl_base_verbose 20 networks exchange
    expect_output "UDP passes between all $LAB_HOSTS hosts"
    expect_no_output 'will use tcp'
}

# blocked MATCH...: the pair that is cut has neither the first rank nor the first host.
blocked() {
    lab cut proto=udp "$@"
    job -n 6 networks exchange no_thread
    expect_fallback 'UDP does not pass between rank 1 on h2 and rank 2 on h3'
    expect_output 'eth0 10.77.0.2:[0-9]+ -> 10.77.0.3:[0-9]+ and 10.77.0.3:[0-9]+: no answer'
}

blocked_with_a_modex_on_demand() {
    lab cut proto=udp from=h3 to=h2
    job -n 3 "${on_demand[@]}" networks exchange no_thread
    expect_fallback 'UDP does not pass between rank 1 on h2 and rank 2 on h3'
}

# Were both hosts to probe, each would open its firewall to the other's first rank alone.
stateful_firewalls() {
    firewall h1 'ct state established accept; meta l4proto udp reject'
    firewall h2 'ct state established accept; meta l4proto udp reject'
    job -n 4 networks exchange
    expect_fallback ': refused'
}

# Its own probes pass, and so do the answers to them.
stateful_firewall_on_the_first_host() {
    firewall h1 'ct state established accept; meta l4proto udp reject'
    job -n 3 networks exchange
    expect_fallback 'between rank 1 on h2 and rank 2 on h1'
}

blackout_ends_during_the_check() {
    lab cut proto=udp first=12
    carries 4 networks exchange
    (($(lab dropped) == 12))
    expect_counter peers_lost -eq 0
}

# The hosts' first ranks see different things: some probes are answered, and then no more.
blackout_begins_during_the_check() {
    lab on hub nft 'table bridge lab_late { chain faults { type filter hook forward priority 0;
        meta l4proto udp numgen inc mod 4000000000 > 8 drop; }; }'
    job -n 8 networks exchange
    expect_fallback 'UDP does not pass'
}

blackout_after_the_check_is_borne() {
    carries 4 --mca btl_dgram_connect_timeout 0.2 networks blackout
}

rank_without_dgram() {
    job "$@" -n 4 for_rank.sh 0 "$without_dgram" networks exchange no_thread
    expect_fallback 'not installed, or not selected, for rank 0 on h1'
}

rank_of_another_version() {
    job -n 4 for_rank.sh 1 "$other_version" networks exchange
    expect_fallback 'protocol version [0-9]+ for rank 1 on h., but [0-9]+ here'
    btl=dgram,self failing_job -n 2 for_rank.sh 1 "$other_version" networks greet
    expect_output 'versions of dgram that cannot talk'
}

# btl/tcp skips an entry that it cannot read. In Open MPI 5 it starts first, and removes the entry.
list_that_only_tcp_accepts() {
    job -n 2 --mca btl_tcp_if_include eth0,10.77/16 networks exchange
    if on_open_mpi_5; then
        expect_counter messages_sent -gt 0
    else
        expect_fallback 'btl_tcp_if_include has the malformed entry "10.77/16".*eth0 10.77.0.1/24'
    fi
}

nothing_is_sent_where_dgram_is_idle() {
    lab cut proto=udp
    job -n 2 --mca btl_dgram_exclusivity 50 networks exchange no_thread
    expect_no_output dgram
    carries 2 --host h1:2 networks exchange
    (($(lab dropped) == 0))
}

one_host_warns_only_if_tcp_takes_over() {
    local ranks=(-n 2 --host h1:2 for_rank.sh 1 "$other_version" networks exchange no_thread)
    job "${ranks[@]}"
    expect_fallback 'protocol version [0-9]+ for rank 1'
    btl=^ofi,uct,openib job "${ranks[@]}"
    expect_no_output dgram
}

monitoring_wraps_ob1() {
    OMPI_MCA_pml=ob1,monitoring carries 2 --mca pml_monitoring_enable 1 \
        --mca pml_monitoring_enable_output 1 networks exchange
    expect_output '^# POINT TO POINT'
}

# The unit tests look for leaks below the BTL. This reaches the components' own allocations too.
each_allocation_fails_in_turn() {
    local place status
    export OMPI_MCA_odls_base_sigkill_timeout=0
    job_seconds=20
    for ((place = 1; place < 200; place++)); do
        status=0
        try_job -n 2 -x "FAILING_PLACE=$place" \
            for_rank.sh 1 "LD_PRELOAD=$build/test/mpi/.libs/no_memory.so" networks greet || status=$?
        grep -q '^failing the call' "$output" || break
        expect_no_output 'Signal:|on signal'
        if ((status != 0)) || grep -q 'will use tcp' "$output"; then
            expect_output 'memory'
        else
            expect_counter messages_sent -gt 0 1
        fi
    done
    ((status == 0 && place > 20))
}

jobs_meet_over_tcp() {
    lab cut proto=udp host=h1
    CHILDREN=2 job -n 1 networks spawn
    expect_no_output 'will use tcp'
    (($(lab dropped) == 0))
}

only_the_child_falls_back() {
    CHILDREN=2 BEFORE_SPAWN='cut proto=udp host=h3' job -n 2 networks greet spawn greet
    expect_output 'UDP does not pass between rank . on h[23] and rank . on h[23]'
    (($(grep -c 'dgram stats' "$output") == 2))
}

only_the_parent_falls_back() {
    CHILDREN=2 job -n 2 for_rank.sh 1 "$without_dgram" networks spawn
    expect_output 'not selected, for rank 1'
    (($(grep -c 'dgram stats' "$output") == 2))
}

check "a good network uses dgram" --hosts 4 -- good_network_uses_dgram
check "and so with a modex on demand" --hosts 6 -- good_network_uses_dgram "${on_demand[@]}"
check "one pair of hosts blocked one way" --hosts 3 -- blocked from=h3 to=h2
check "the same with a modex on demand" --hosts 3 -- blocked_with_a_modex_on_demand
check "stateful firewalls" -- stateful_firewalls
check "a stateful firewall on the first of two hosts" -- stateful_firewall_on_the_first_host
check "a blackout that ends during the check" -- blackout_ends_during_the_check
check "a blackout that begins during the check" --hosts 4 -- blackout_begins_during_the_check
check "a blackout after the check is borne" -- blackout_after_the_check_is_borne
check "a rank without dgram" -- rank_without_dgram
check "a rank without dgram, with a modex on demand" --hosts 4 -- \
    rank_without_dgram "${on_demand[@]}"
check "a rank of another version" -- rank_of_another_version
check "a list that only tcp accepts" -- list_that_only_tcp_accepts
check "nothing is sent where dgram would be idle" -- nothing_is_sent_where_dgram_is_idle
check "a job on one host warns only if tcp takes over" -- one_host_warns_only_if_tcp_takes_over
check "pml/monitoring leaves dgram in use" -- monitoring_wraps_ob1
check "each allocation fails in turn" -- each_allocation_fails_in_turn
check "two jobs meet over tcp, since UDP between them is unchecked" --hosts 3 -- \
    jobs_meet_over_tcp
check "only the spawned job falls back" --hosts 3 -- only_the_child_falls_back
check "only the spawning job falls back" --hosts 3 -- only_the_parent_falls_back
