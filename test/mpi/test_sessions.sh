#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# MPI sessions: one rank ends a session after its neighbour has begun the next, and ways to exit.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# Each of four ranks sends through dgram in each of three sessions.
sessions_overlap() {
    btl=dgram,tcp,sm,self
    job -n 4 sessions
    (($(grep -c 'final: messages_sent=[1-9]' "$output") == 12))
}

ends_well() {
    carries 4 sessions "$1"
}

deserter_fails_the_job() {
    failing_job -n 4 sessions desert
    expect_output 'exited without calling "finalize"'
}

# Each of two ranks sends through dgram in the first session only.
second_session_falls_back() {
    btl=dgram,tcp,self
    job -n 2 sessions late_end_on_tcp
    (($(grep -c 'final: messages_sent=[1-9]' "$output") == 2))
}

if on_open_mpi_5; then
    check "sessions follow one another while a rank lags" -- sessions_overlap
    check "quick_exit after a session" -- ends_well quick
    check "an exit handler ends the last session" -- ends_well late_end
    check "the same, after that session fell back to tcp" -- second_session_falls_back
    check "exit within a session fails the job" -- deserter_fails_the_job
fi
