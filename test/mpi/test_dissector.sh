#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# The installed Wireshark dissector, on captures of real jobs.
# shellcheck source=test/mpi/networks.sh
source "$(dirname "$0")/networks.sh"

# dissect FILE FIELD...: a line for each datagram, with tabs between the fields.
dissect() {
    local fields=("${@:2}")
    HOME=$PWD tshark -n -r "$1" -X "lua_script:$prefix/share/dgram/dgram.lua" \
        -o udp.try_heuristic_first:TRUE -Y 'udp && !icmp' -T fields "${fields[@]/#/-e}" >"$output"
}

has_goodbye() {
    dissect capture _ws.col.Info 2>/dev/null && grep -q Goodbye "$output"
}

# The capture is of h1's own card: what leaves is in trains, and all that it sent is there.
capture_is_dissected() {
    local sent bytes
    lab on h1 dumpcap -q -i eth0 -f udp -B 64 -a duration:30 -w capture 2>dumpcap.log &
    eventually grep -q '^File: ' dumpcap.log
    lab loss 3 from=h2 over=1000
    carries 2 networks exchange
    sent=$(counter packets_sent 0)
    eventually has_goodbye
    kill $!
    wait $!

    dissect capture ip.src dgram.kind dgram.payload_bytes _ws.col.Info _ws.expert.message
    expect_no_output $'^[0-9.]+\t\t|Lua|cut short'
    expect_output $'^10.77.0.1\t2\t\tProbe from rank 0 Size=1472'
    expect_output $'^10.77.0.2\t3\t\tProbe reply from rank 1 Size=1472'
    expect_output 'Data #42949672[0-9]{2} Len=[0-9]+'
    expect_output 'Data #[0-9]+ Len=[0-9]+.*, and [0-9]+ more'
    expect_output 'Ack [0-9]+-[0-9]+,[0-9]+-[0-9]+.*shows missing packets'
    bytes=$(awk -F '\t' '$1 == "10.77.0.1" { print $3 }' "$output" | tr , '\n')
    (($(grep -c '^[1-9]' <<<"$bytes") == sent)) || fail "h1 sent $sent packets with data"

    editcap -s 80 capture short
    dissect short _ws.expert.message
    expect_output 'cut short'
    expect_no_output Lua
}

check "a capture is dissected" --wire -- capture_is_dissected
