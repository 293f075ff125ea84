#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# What dgram tells its user: of networks that cannot work, of its choices, and of interface lists.
# shellcheck source=test/mpi/networks.sh
source "$(dirname "$0")/networks.sh"

no_path() {
    failing_job --mca btl_dgram_connect_timeout 0.4 --mca btl_dgram_port_min 7000 "$@"
    expect_output 'no working path'
}

# expect_obstacle RAIL WORDS
expect_obstacle() {
    expect_output "eth$1 10.77.$1.1:7000 -> 10.77.$1.2:7000 and 10.77.$1.2:7001: $2"
}

# A rail for each obstacle.
every_obstacle_is_named() {
    local rail
    lab cut rail=0 proto=udp
    lab on h1 ip route add unreachable 10.77.1.2
    firewall h2 'ip daddr 10.77.2.2 meta l4proto udp reject
        ip daddr 10.77.3.2 meta l4proto udp reject with icmp host-prohibited'
    lab cut rail=4 over=300
    lab cut rail=5 port=7000
    lab cut rail=6 port=7001
    # A pair of addresses from two rails would otherwise find a way round.
    for rail in {0..6}; do
        firewall h2 "ip daddr 10.77.$rail.2 ip saddr != 10.77.$rail.0/24 drop"
    done
    no_path -n 2 networks one_way
    expect_output 'This rank: rank 0 on h1'
    expect_output 'Peer: +rank 1 on h2'
    expect_output 'Firewalls must pass UDP'
    expect_obstacle 0 'no answer'
    expect_obstacle 1 'no route'
    expect_obstacle 2 'refused'
    expect_obstacle 3 'refused'
    expect_obstacle 4 'only small packets pass'
    expect_obstacle 5 'the first \(data\) port does not answer'
    expect_obstacle 6 'the second \(priority\) port does not answer'
}

one_way_only() {
    lab cut from=h1 proto=udp
    # shellcheck disable=SC2016
    no_path -n 2 sh -c '[ "$PMIX_RANK" = 0 ] || export OMPI_MCA_btl_dgram_connect_timeout=9
        exec networks greet'
    expect_obstacle 0 'one way only'
}

verbose_output_tells_the_story() {
    ip_on h1 'link add spare type bridge' 'address add 10.5.0.1/24 dev spare'
    carries 2 --mca btl_base_verbose 20 --mca btl_dgram_if_exclude eth1 networks exchange
    expect_output 'rail 0 \(eth0\): provider fastudp'
    expect_output 'skipping eth1 10.77.1.1/24: in btl_dgram_if_exclude'
    expect_output 'skipping spare 10.5.0.1/24: it is down'
    expect_output 'skipping eth0 fe80::1/64: it is link-local'
    expect_output 'data.*TX.*RX.*CQ'
    expect_output 'path to rank 1 on h2: eth0 10.77.0.1:.* in use, packets of 1472 bytes'
}

variables_match_the_statistics() {
    local name
    carries 2 networks variables
    grep 'stats rank 0 final' "$output" | grep -Eo '[a-z_]+=' | while read -r name; do
        expect_output "^btl_dgram_${name}[0-9]+$"
    done
    expect_output '^btl_dgram_messages_sent=1$'
    expect_output '^btl_dgram_peers_lost=0$'
}

map_that_cannot_be_written() {
    job -n 2 --mca btl_dgram_connectivity_map /nowhere/map networks greet
    expect_output 'File: +/nowhere/map-h.-job[0-9]+-rank..txt'
}

# keeps_to PATTERN MPIRUN-ARGUMENT...: every path that rank 0 tries has the pattern.
keeps_to() {
    runs_silently 2 "${@:2}" networks exchange
    expect_path 0 "$1.* in use"
    ! grep -Ev -- "$1" map-*-rank0.txt || fail "it tried other paths"
}

lists_are_inherited_from_tcp() {
    keeps_to ': eth1 ' --mca btl_tcp_if_include 10.77.1.0/24
    on_each ip link set eth1 down name docker1 up
    keeps_to ': eth0 ' --mca btl_tcp_if_exclude 'lo, docker,'
    keeps_to ' -> \[fd77:1::2]' --mca btl_tcp_if_include eth0 --mca btl_dgram_if_include fd77:1::/64
}

bad_lists_show_the_interfaces() {
    failing_job -n 1 --mca btl_dgram_if_include eth9 networks greet
    expect_output '"eth9", which matches no usable interface. This host has: .*eth0 10.77.0.1/24'
    failing_job -n 1 --mca btl_dgram_if_exclude 10.77.0.0/33 networks greet
    expect_output 'malformed entry "10.77.0.0/33".* This host has: .*eth0 10.77.0.1/24'
}

check "every obstacle is named" --rails 7 --wire -- every_obstacle_is_named
check "a one-way block is named" -- one_way_only
check "verbose output tells the story" --rails 2 -- verbose_output_tells_the_story
check "MPI_T has every counter" -- variables_match_the_statistics
check "a map that cannot be written is reported" -- map_that_cannot_be_written
check "interface lists are inherited from tcp" --rails 2 --family both -- lists_are_inherited_from_tcp
check "bad interface lists show the host's interfaces" --hosts 1 -- bad_lists_show_the_interfaces
