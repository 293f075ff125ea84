#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# The lab itself: every other test relies on its faults being real.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# reaches HOST PING-ARGUMENT...
reaches() {
    lab on "$1" ping -q -c 1 -W 0.2 "${@:2}" >/dev/null
}

misses() {
    ! reaches "$@" || fail "$1 still reaches ${*:2}"
}

# send_datagrams HOST ADDRESS PORT COUNT
send_datagrams() {
    lab on "$1" bash -c "for ((i = 0; i < $4; i++)); do echo >/dev/udp/$2/$3; done"
}

ranks_are_dealt_to_hosts() {
    # shellcheck disable=SC2016
    job -n 4 sh -c 'echo "$OMPI_COMM_WORLD_RANK on $(hostname) with $(nproc)"'
    expect_output '^2 on h3 with 1$'
    expect_output '^3 on h1 with 1$'
    [[ -z $(lab on h1 ip route show default) ]]
}

cuts_hit_only_their_match() {
    lab cut between=h1,h2 rail=1 name=link
    misses h1 10.77.1.2
    reaches h1 10.77.0.2
    reaches h1 fd77:1::3
    lab cut host=h3
    misses h3 fd77::2
    reaches h3 hub
    lab mend fault
    reaches h3 10.77.1.2
    misses h2 fd77:1::1
    lab cut over=1000
    reaches h1 -s 972 h2
    misses h1 -s 973 h2
}

one_way_cut_by_port() {
    lab cut from=h1 to=h2 proto=udp port=7000-7001
    send_datagrams h1 h2 7001 5
    send_datagrams h1 h2 7002 1
    send_datagrams h2 h1 7001 1
    (($(lab dropped) == 5))
}

loss_is_near_its_share() {
    send_datagrams h1 h2 7000 2000
    (($(lab dropped) > 100 && $(lab dropped) < 300))
}

shaped_port_overflows() {
    local sent dropped
    lab shape h2 8kbit 1000
    send_datagrams h1 h2 7000 1000
    read -r sent dropped < <(lab shaped h2)
    ((sent > 0 && dropped > 100))
}

ranks_switch_faults() {
    job -n 1 lab cut to=h2
    misses h1 h2
}

# The sleep holds the pipe open, so the read ends early only if the sleep has been ended.
nothing_outlives_a_lab() {
    local status=0
    read -r -t 10 < <("$root/test/lab" sh -c 'setsid -f lab on h1 sleep 20') || status=$?
    ((status == 1))
}

readonly as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# The checkout may be closed to that user, so the lab is copied to a folder that is not.
works_for_an_ordinary_user() {
    mount -t tmpfs scratch /mnt
    install "$root/test/lab" /mnt/lab
    cd /mnt
    HOME=/mnt "${as_nobody[@]}" ./lab --loss 1 timeout 20 mpirun -n 2 hostname | tee "$output"
    expect_output '^h2$'
}

check "ranks are dealt to pinned hosts" --hosts 3 --pin -- ranks_are_dealt_to_hosts
check "cuts hit only their match" --hosts 3 --rails 2 --family both -- cuts_hit_only_their_match
check "one-way cut by port" -- one_way_cut_by_port
check "loss is near its share" --loss 10 -- loss_is_near_its_share
check "a shaped port overflows" -- shaped_port_overflows
check "a rank can switch a fault on" -- ranks_switch_faults
check "nothing outlives a lab" -- nothing_outlives_a_lab
# For anyone but root, every check above has shown this already.
if "${as_nobody[@]}" unshare --user true 2>/dev/null; then
    check "the lab works for an ordinary user" -- works_for_an_ordinary_user
fi
