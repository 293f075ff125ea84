#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Networks that work, though it may not look so: dgram must find the way, and say nothing.
# shellcheck source=test/mpi/networks.sh
source "$(dirname "$0")/networks.sh"

same_docker0_on_every_host() {
    on_each sh -c 'ip link add docker0 type veth peer container && ip link set container up &&
        ip address add 172.17.0.1/16 dev docker0 && ip link set docker0 up'
    runs_silently 4 --mca btl_dgram_port_min 7000 networks exchange
    expect_path 0 'rank 1 on h2: eth0 .* in use'
    ! grep 'on h2: docker0 .* in use' map-h1-*
}

dead_cards_share_a_subnet() {
    ip_on hub 'link add island type bridge' 'link set h2r1 master island'
    runs_silently 2 networks exchange
    expect_path 0 'eth0 .* in use'
    expect_path 0 'eth1 .*: no (answer|route)'
}

# The hub routes between the second cards. The first ones look better, but are cut.
behind_a_router() {
    local prefix=$1 host
    lab on hub sysctl -q net.ipv4.ip_forward=1
    for host in 1 2; do
        ip_on hub "link set h${host}r1 nomaster" \
            "address add 10.88.$host.254 peer 10.88.$host.1 dev h${host}r1"
        ip_on h$host 'address flush dev eth1' "address add 10.88.$host.1/$prefix dev eth1" \
            "route add 10.88.0.0/16 via 10.88.$host.254 dev eth1 onlink"
    done
    lab cut rail=0
    runs_silently 2 networks exchange
    expect_path 0 'eth1 10.88.1.1:[0-9]+ -> 10.88.2.1:.* in use'
}

source_address_is_translated() {
    lab on h1 ip address add 10.77.0.101/24 dev eth0
    lab on h1 nft 'table ip nat { chain out { type nat hook postrouting priority 100;
        meta l4proto udp snat to 10.77.0.101:20000-30000; }; }'
    runs_silently 2 networks one_way exchange
    expect_path 1 ' -> 10.77.0.101:2[0-9]{4} .* in use'
}

# Only a pair of addresses from different rails answers at first, and that takes both hosts' cards.
rails_come_up_late() {
    firewall h2 'meta l4proto udp ip saddr . ip daddr != { 10.77.0.1 . 10.77.1.2 } drop'
    start_stream
    lab on h2 nft flush ruleset
    eventually grep -q 'h2: eth1 10.77.1.1:[0-9]* -> 10.77.1.2.* in use' "$output"
    stop_stream
}

only_ipv6() {
    runs_silently 2 networks exchange
    expect_path 0 ' -> \[fd77::2\]:.* in use'
}

unroutable_ipv6() {
    on_each ip address add 'fd0{}::1/64' dev eth0 nodad
    runs_silently 2 networks exchange
    expect_path 0 ' -> 10.77.0.2:.* in use'
}

only_loopback() {
    lab on h1 ip link set eth0 down
    OMPI_MCA_oob_tcp_if_include=lo PATH=$build/test/mpi:$PATH OMPI_MCA_btl=$btl \
        lab on h1 timeout "$job_seconds" mpirun --host h1:2 -n 2 --mca mpi_yield_when_idle 1 \
        --mca btl_dgram_connectivity_map "$PWD/map" networks exchange >"$output" 2>&1
    expect_no_output dgram
    expect_path 0 'lo 127.0.0.1:.* in use'
}

few_open_ports() {
    local ports=(--mca btl_dgram_port_min 7000 --mca btl_dgram_port_range)
    firewall h1 'udp dport != 7000-7003 drop'
    firewall h2 'udp dport != 7000-7003 drop'
    runs_silently 4 "${ports[@]}" 4 networks exchange
    failing_job -n 4 "${ports[@]}" 3 networks exchange
    expect_output 'UDP ports 7000 to 7002 .* the 2 ranks on this host need 4'
}

has_packet_size() {
    grep -q "rank 1 on h2: .* packets of $1 bytes" "$output"
}

no_fragments() {
    local made
    made=$(on_each nstat -asz IpFragCreates | awk '/^Ip/ { n += $2 } END { print n }')
    ((made == 0)) || fail "$made IP fragments"
}

start_stream() {
    job -n 2 --mca btl_base_verbose 20 networks stream &
    eventually test -e started
}

stop_stream() {
    touch stop
    wait $!
}

black_hole_from_the_start() {
    lab cut over=1450 proto=udp
    start_stream
    eventually has_packet_size 1422
    stop_stream
    no_fragments
}

# The packets that no longer fit are dropped in silence, or refused by the sender's own card.
mtu_shrinks() {
    start_stream
    eventually has_packet_size 8972
    lab cut over=4000 proto=udp
    eventually has_packet_size 3972
    lab on h1 ip link set eth0 mtu 1400
    eventually has_packet_size 1372
    stop_stream
    expect_counter mtu_black_holes -ge 2 0
    no_fragments
}

offload_fails() {
    carries 3 --mca btl_base_verbose 5 -x LD_PRELOAD="$build/test/mpi/.libs/no_offload.so" \
        -x OFFLOAD_FAULT=EIO for_rank.sh 1 OFFLOAD_FAULT=missing for_rank.sh 2 OFFLOAD_FAULT=EINVAL \
        networks exchange
    (($(grep -c 'segmentation offload fails.*going on without it' "$output") == 2))
    expect_counter provider_errors -eq 0
}

sends_more_on() {
    (($(sent_bytes h1 "$1") > $2 + (8 << 20)))
}

keeps_sending_on() {
    eventually sends_more_on "$1" "$(sent_bytes h1 "$1")"
}

each_rail_is_cut_and_mended() {
    local rail
    for rail in 0 1; do
        lab shape h1 1gbit 262144 $rail
        lab shape h2 1gbit 262144 $rail
    done
    start_stream
    for rail in 0 1; do
        keeps_sending_on eth$rail
        lab cut rail=$rail
        keeps_sending_on eth$((1 - rail))
        lab mend
        keeps_sending_on eth$rail
    done
    stop_stream
    expect_counter failovers -ge 2
    expect_output 'eth0 .*: worked, then stopped answering'
    (($(sed -n 's/^longest round: \([0-9]*\) ms/\1/p' "$output") < 1000))
}

first_sends_all_at_once() {
    job_seconds=90
    runs_silently 64 sh -c 'ulimit -n 64 && exec networks greet'
    expect_counter packets_resent -lt $(($(counter packets_sent) / 10))
}

check "the same docker0 on every host" -- same_docker0_on_every_host
check "dead cards share a subnet" --rails 2 -- dead_cards_share_a_subnet
check "/32 addresses behind a router" --rails 2 -- behind_a_router 32
check "different subnets" --rails 2 -- behind_a_router 24
check "a source address that was not published" -- source_address_is_translated
check "rails that come up late are all used" --rails 2 -- rails_come_up_late
check "only IPv6" --family 6 -- only_ipv6
check "IPv4 beside link-local and unroutable IPv6" -- unroutable_ipv6
check "only loopback" --hosts 1 -- only_loopback
check "a firewall opens a few ports" -- few_open_ports
check "jumbo frames meet a black hole" --mtu 9000 --wire -- black_hole_from_the_start
check "the MTU shrinks in mid-transfer" --mtu 9000 --wire -- mtu_shrinks
check "segmentation offload is missing, or begins to fail" --hosts 3 -- offload_fails
check "each of two rails is cut and mended" --rails 2 --wire -- each_rail_is_cut_and_mended
check "64 ranks with 64 descriptors each greet at once, 2% loss" --hosts 4 --loss 2 -- \
    first_sends_all_at_once
