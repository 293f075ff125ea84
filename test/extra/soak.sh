#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Twenty minutes, or $SOAK_SECONDS, of traffic under changing loss, blackouts and rail cuts.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/../mpi/lib.sh"

export SOAK_SECONDS=${SOAK_SECONDS:-1200}
[[ $SOAK_SECONDS =~ ^[1-9][0-9]*$ ]] || fail "SOAK_SECONDS is a whole number, not '$SOAK_SECONDS'"
DGRAM_TEST_VERBOSE=yes

# Every fault is far shorter than peer_timeout. The sequence is the same in every run, and starts
# when the job has made the file "warm".
change_the_network() {
    local losses=(0.1 1 1 3 10 20) turn host rail loss
    RANDOM=1
    for ((turn = 0; turn < job_seconds; turn++)); do
        [[ ! -e warm ]] || break
        sleep 1
    done
    for ((turn = 0; turn < job_seconds; turn++)); do
        host=h$((RANDOM % ${LAB_HOSTS?} + 1)) rail=$((RANDOM % 2)) loss=${losses[RANDOM % 6]}
        case $((turn % 8)) in
        1 | 5) lab loss "$loss" ;;
        2) lab cut "rail=$rail" ;;
        3) lab cut "host=$host" ;;
        4) lab cut "from=$host" "rail=$rail" && lab loss "$loss" ;;
        6) lab cut ;;
        7) lab loss "$loss" "to=$host" ;;
        esac
        sleep $((RANDOM % 8 + 1))
        lab mend
    done
}

survives() {
    job_seconds=$((SOAK_SECONDS + 240))
    change_the_network &
    local changer=$!
    carries "$LAB_HOSTS" soak soak
    kill "$changer" || fail "the faults stopped before the job did"
    expect_counter packets_resent -gt 0
    expect_counter failovers -gt 0
    expect_counter peers_lost -eq 0
}

check "a soak of $SOAK_SECONDS s" --hosts 4 --rails 2 --wire -- survives
