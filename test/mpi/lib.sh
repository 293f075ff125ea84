# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Sourced by each test/mpi/test_*.sh, which defines functions and then names them in `check` lines.
# A function fails at its first failing command. The file is read again inside each lab, so it does
# nothing at its top level but define things and call `check`.
set -euo pipefail

# shellcheck source=test/environment.sh
source "$(dirname "${BASH_SOURCE[0]}")/../environment.sh"

# A check may set these before it calls `job`.
btl=${DGRAM_TEST_BTL:-dgram,self}
job_seconds=60

checks_seen=0
checks_failed=0

# check NAME [LAB-OPTION...] -- FUNCTION [ARGUMENT...]: runs FUNCTION in a new lab, in an empty
# folder. Only checks whose name matches $DGRAM_TEST_MATCH run.
check() {
    local name=$1 options=() log started=${EPOCHREALTIME/[.,]/}
    shift
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    checks_seen=$((checks_seen + 1))
    if [[ -n ${DGRAM_CHECK-} ]]; then
        ((DGRAM_CHECK != checks_seen)) || run_check_here "${@:2}"
        return 0
    fi
    [[ $name =~ ${DGRAM_TEST_MATCH:-.} ]] || return 0

    trap '((checks_failed == 0)) || exit 1' EXIT
    if log=$(DGRAM_CHECK=$checks_seen "$root/test/lab" "${options[@]}" bash "$0" 2>&1 </dev/null); then
        echo "ok - $name ($(((${EPOCHREALTIME/[.,]/} - started) / 1000)) ms)"
        [[ -z ${DGRAM_TEST_VERBOSE-} ]] || as_comment <<<"$log"
    else
        echo "not ok - $name"
        tail -n 80 <<<"$log" | as_comment
        checks_failed=$((checks_failed + 1))
    fi
}

as_comment() {
    sed 's/^/#   /'
}

on_open_mpi_5() {
    command -v prte_info >/dev/null
}

# Two faults of Debian's Open MPI 5 that need no dgram. With Debian's settings for PMIx, mpirun
# crashes when it spawns a job or starts two programs, even "mpirun hostname : hostname". And
# mended_prrte.c tells how a spawn corrupts its daemons.
mend_open_mpi_5() {
    local file
    for file in /usr/lib/*/pmix2/share/pmix-mca-params.conf; do
        [[ ! -f $file ]] || mount --bind /dev/null "$file"
    done
    export LD_PRELOAD=$build/test/mpi/.libs/mended_prrte.so
}

# On epoll, Open MPI 4.1's daemons now and then leave a process hanging in PMIx_Init if others have
# left before it, over tcp too.
prepare_to_spawn_repeatedly() {
    on_open_mpi_5 || export EVENT_NOEPOLL=1
}

# on_the_hub PERCENT: later jobs run under mpirun itself, on one host that loses that share of UDP.
on_the_hub() {
    echo hub slots=256 >/run/lab/hostfile
    nft "table inet hub { chain in { type filter hook input priority 0; }; }
        flush table inet hub
        add rule inet hub in meta l4proto udp numgen random mod 100 < $1 drop"
}

run_check_here() {
    unset DGRAM_CHECK
    ! on_open_mpi_5 || mend_open_mpi_5
    cd "$(mktemp -d)"
    output=$PWD/output
    set -E
    trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
    "$@"
    exit 0
}

fail() {
    echo "$*" >&2
    exit 1
}

# try_job MPIRUN-ARGUMENT...: returns mpirun's status, and keeps all that it printed in $output.
# Programs of test/mpi are on the PATH. A job that hangs fails the check.
try_job() {
    local status=0
    echo "mpirun $*"
    PATH=$build/test/mpi:$root/test/mpi:$PATH OMPI_MCA_btl=$btl OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} \
        OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl_dgram_stats=${OMPI_MCA_btl_dgram_stats:-3600} \
        timeout -k 2 "$job_seconds" mpirun "$@" >"$output" 2>&1 || status=$?
    # mpirun warns of a harmless race of its own when the launch agent starts quickly, and
    # Open MPI 5's ends some messages with a null byte.
    sed -i '/plm:.sh: Warning: setpgid/d; s/\x00//g' "$output"
    cat "$output"
    ((status != 124 && status != 137)) || fail "the job was killed, or ran for over $job_seconds s"
    return "$status"
}

job() {
    try_job "$@" || fail "the job exited with status $?"
}

# mpirun would otherwise give the other ranks seconds in which to die.
failing_job() {
    ! OMPI_MCA_odls_base_sigkill_timeout=0 try_job "$@" || fail "the job succeeded"
}

expect_output() {
    grep -Eq -- "$1" "$output" || fail "the output lacks /$1/"
}

expect_no_output() {
    ! grep -Eq -- "$1" "$output" || fail "the output has /$1/"
}

# counter NAME [RANK]: the last job's final value on one rank, or the sum over all.
counter() {
    local values
    values=$(sed -n "s/.*dgram stats rank ${2:-[0-9]*} final:.* $1=\([0-9]*\).*/\1/p" "$output")
    [[ -n $values ]] || fail "no rank printed the counter $1"
    echo $((${values//$'\n'/+}))
}

# expect_counter NAME OPERATOR NUMBER [RANK], with an operator of test(1) such as -gt.
expect_counter() {
    local value
    value=$(counter "$1" "${4-}")
    test "$value" "$2" "$3" || fail "$1 is $value, but should be $2 $3"
}

# carries RANKS PROGRAM [ARGUMENT...]: the job succeeds, every rank used dgram, and packets were
# resent if the lab was started with --loss.
carries() {
    local rank
    job -n "$@"
    for ((rank = 0; rank < $1; rank++)); do
        expect_counter messages_sent -gt 0 "$rank"
        expect_counter messages_received -gt 0 "$rank"
    done
    [[ -z $LAB_LOSS ]] || expect_counter packets_resent -gt 0
}
