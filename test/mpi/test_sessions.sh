#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# MPI sessions with several ranks on a host, where one rank ends a session after its neighbour has
# begun the next.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# Each of four ranks sends through dgram in each of three sessions.
sessions_overlap() {
    btl=dgram,tcp,sm,self
    job -n 4 sessions
    (($(grep -c 'final: messages_sent=[1-9]' "$output") == 12))
}

if on_open_mpi_5; then
    check "sessions follow one another while a rank lags" -- sessions_overlap
fi
