#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Programs that others wrote, unmodified.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

hpcc_succeeds() {
    cp "$root/test/mpi/hpccinf.txt" .
    OPENBLAS_NUM_THREADS=1 carries 2 hpcc
    grep -qx Success=1 hpccoutf.txt
}

mpi4py_ring() {
    carries 3 /usr/bin/python3 -m mpi4py.bench ringtest --size 10000 --loop 300
    expect_output '^time for 300 loops'
}

check "hpcc, 1% loss" --loss 1 -- hpcc_succeeds
check "mpi4py's ring test, 1% loss" --hosts 3 --loss 1 -- mpi4py_ring
