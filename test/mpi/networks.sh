# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# What the tests of odd networks share, on top of lib.sh.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

job_seconds=30

# on_each COMMAND...: runs it on every host, with {} for the host's number.
on_each() {
    local host
    for ((host = 1; host <= ${LAB_HOSTS:?}; host++)); do
        lab on "h$host" "${@//\{\}/$host}"
    done
}

# ip_on HOST LINE...: each line is a command of ip(8).
ip_on() {
    printf '%s\n' "${@:2}" | lab on "$1" ip -batch - >/dev/null
}

# firewall HOST RULES: rules of nftables for what comes in.
firewall() {
    lab on "$1" nft "table inet wall { chain in { type filter hook input priority 0; $2; }; }"
}

# sent_bytes HOST CARD
sent_bytes() {
    lab on "$1" cat "/sys/class/net/$2/statistics/tx_bytes"
}

# eventually COMMAND...: waits for it to succeed.
eventually() {
    local until=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < until)) || fail "it never came true: $*"
        sleep 0.02
    done
}

# runs_silently RANKS [MPIRUN-ARGUMENT...] PROGRAM...: also writes the maps that expect_path reads.
runs_silently() {
    rm -f map-*
    carries "$1" --mca btl_dgram_connectivity_map "$PWD/map" "${@:2}"
    ! grep -v '^dgram stats\|^longest round' "$output" || fail "the job was not silent"
}

# expect_path RANK PATTERN
expect_path() {
    grep -E -- "$2" map-*-rank"$1".txt || fail "no path is /$2/ in: $(cat map-*-rank"$1".txt)"
}
