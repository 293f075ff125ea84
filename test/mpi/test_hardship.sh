#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Ranks that are absent, flooded or sent rubbish.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

last_packet_is_resent_unattended() {
    job -n 2 hardship last_packet
    (($(lab dropped) == 1))
    expect_counter packets_resent -gt 0 0
}

# The rule looks 200 bytes into each packet for the held message's mark.
order_holds_past_a_held_message() {
    lab on hub nft 'table bridge lab_held { chain faults { type filter hook forward priority 0;
        meta l4proto udp @th,1600,32 0xeeeeeeee counter drop; }; }'
    job -n 2 hardship held_back
    (($(<dropped) > 1))
}

flood_is_bounded() {
    job -n 2 hardship flood
    expect_counter held_bytes_peak -gt 0 1
    expect_counter held_bytes_peak -lt $((32 << 20)) 1
}

small_socket_buffer_does_not_overflow() {
    local overflows
    job -n 5 --mca btl_dgram_socket_buffer 212992 hardship incast
    overflows=$(lab on h1 nstat -asz UdpRcvbufErrors | awk '/^Udp/ { print $2 }')
    ((overflows * 100 < $(counter packets_received 0))) || fail "$overflows overflows"
    expect_counter packets_resent -lt $(($(counter packets_sent) / 20))
}

await_file() {
    for _ in {1..1000}; do
        [[ ! -e $1 ]] || return 0
        sleep 0.02
    done
    fail "$1 never appeared"
}

stray_packets_are_counted_and_dropped() {
    local stray=(/usr/bin/python3 "$root/test/mpi/stray_packets.py") ports sent running
    lab on h2 "${stray[@]}" record earlier-job &
    await_file earlier-job
    job -n 2 point_to_point order packet_edges
    wait $!
    expect_counter packets_rejected -eq 0

    job -n 2 hardship until_stopped &
    running=$!
    await_file started
    mapfile -t ports < <(lab on h2 ss -Huan src 10.77.0.2 | sed -E 's/[^:]*:([0-9]+) .*/\1/' | sort -u)
    ((${#ports[@]} == 2)) || fail "expected two channels, not the ports ${ports[*]}"
    sent=$(lab on h1 "${stray[@]}" send earlier-job 10.77.0.2 "${ports[@]}")
    touch stop
    wait "$running"
    expect_counter packets_rejected -eq "$sent" 1
}

check "a last packet is resent while its sender is away" --wire -- last_packet_is_resent_unattended
check "order holds past a held message" --wire -- order_holds_past_a_held_message
check "a flood of an absent rank is bounded" -- flood_is_bounded
check "pending sends cost little memory" -- job -n 2 hardship pending_sends
check "a 208 KiB socket buffer does not overflow" --hosts 5 --wire -- \
    small_socket_buffer_does_not_overflow
check "stray packets are counted and dropped" -- stray_packets_are_counted_and_dropped
