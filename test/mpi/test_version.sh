#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# An Open MPI that dgram was not built for. test/extra/install.sh tries the real other series.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

declines_another_release() {
    btl=^uct,openib,ofi
    export OMPI_MCA_coll_base_verbose=10
    job -n 4 -x LD_PRELOAD="$build/test/mpi/.libs/other_release.so" collectives barrier
    expect_output '^dgram will not be used on h2: it was built for Open MPI v[0-9.]+, but this is'
    (($(grep -c "^dgram" "$output") == 2)) || fail "expected one line from each host"
    expect_no_output "coll:dgram"
}

check "another release of Open MPI is declined, and tcp is used" -- declines_another_release
