#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Tests that others wrote, over tcp and then over dgram, clean and at 1% loss. Whatever passes on
# tcp must pass on dgram, and whatever is computed must be the same to the last bit.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/../mpi/lib.sh"
# shellcheck source=test/inputs.sh
source "$root/test/inputs.sh"

export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
job_seconds=300
readonly mpi4py_tests=$build/mpi4py-source/test

# in_folder NAME FUNCTION [ARGUMENT...]
in_folder() {
    mkdir "$1"
    cd "$1"
    "${@:2}"
    cd ..
}

# as_on_tcp FUNCTION [ARGUMENT...]: FUNCTION runs a job and writes lines to the file "results".
# Each line that it writes over tcp, it must write over dgram.
as_on_tcp() {
    local run
    btl=tcp,self in_folder tcp "$@"
    in_folder clean "$@"
    lab loss 1
    in_folder lossy "$@"
    for run in clean lossy; do
        ! comm -23 <(sort tcp/results) <(sort "$run/results") | grep . ||
            fail "those results of tcp are missing from dgram's $run run"
    done
    wc -l {tcp,clean,lossy}/results | sed '$d'
}

hpcc_verification() {
    cp "$root/test/mpi/hpccinf.txt" .
    on_each_host hpcc
    grep -E '^(Success|HPL_RnormI|PTRANS_residual|MPIRandomAccess[A-Z_]*_Errors)=' hpccoutf.txt >results
    grep -qx Success=1 results
}

# on_each_host PROGRAM [ARGUMENT...]: one rank on each host, and dgram carries the job unless tcp does.
on_each_host() {
    if [[ $btl == tcp,* ]]; then
        job -n "${LAB_HOSTS?}" "$@"
        expect_no_output '^dgram stats'
    else
        carries "$LAB_HOSTS" "$@"
        (($(lab dropped) == 0)) || expect_counter packets_resent -gt 0
    fi
}

lammps_positions() {
    make_lammps_input
    echo 'write_dump all custom atoms id x y z vx vy vz modify format float %.17g' >>in.melt
    on_each_host lmp -in in.melt -screen none
    grep -E '^[0-9]+( [^ ]+){6}$' atoms >results
}

gromacs_trajectory() {
    make_gromacs_input 'nsteps = 100' 'nstxout = 50' 'nstvout = 50' 'nstfout = 50' 'ld-seed = 1'
    on_each_host gmx_mpi -quiet mdrun -reprod -ntomp 1 -pin off
    sha256sum traj.trr >results
}

# Lists the tests of one module that passed, on each rank. The job may fail or hang, since some
# fail on tcp too.
mpi4py_passes() {
    local options=() suite=("$mpi4py_tests/main.py" "$1")
    [[ -f ${suite[0]} ]] || suite=("$mpi4py_tests/runtests.py" --include "^$1\$") # before mpi4py 4
    # Across hosts, Open MPI 5.0.7's daemons crash in these two, over tcp too.
    if on_open_mpi_5 && [[ $1 == test_@(spawn|dynproc) ]]; then
        on_the_hub "$([[ $PWD == */lossy ]] && echo 1 || echo 0)"
    fi
    [[ $1 != test_spawn ]] || prepare_to_spawn_repeatedly
    # mpi4py would leave these out on Open MPI 4.1.
    [[ $1 != test_spawn ]] || on_open_mpi_5 || suite+=(--no-skip-mpi)
    # Open MPI 4.1 has windows over tcp only through osc/pt2pt, which Debian turns off and which
    # refuses threads. Without it, nothing would pass there for dgram to match.
    if [[ $btl == tcp,* ]] && ! on_open_mpi_5 && grep -q 'MPI\.Win' "$mpi4py_tests/$1.py"; then
        options=(--mca osc ^ucx)
        suite+=(--thread-level serialized)
    fi
    # shellcheck disable=SC2016
    if (try_job -n "$LAB_HOSTS" "${options[@]}" sh -c \
        'exec /usr/bin/python3 "$@" -v --no-builddir 2>"rank$OMPI_COMM_WORLD_RANK"' sh "${suite[@]}"); then
        echo "exit status 0" >results
    else
        tail -n 20 rank0
    fi
    grep -q '^test' rank0 || fail "no test of $1 started"
    grep -H ' \.\.\. ok$' rank* >>results || true
}

check "HPCC's verification" --wire -- as_on_tcp hpcc_verification
check "LAMMPS" --hosts 4 --wire -- as_on_tcp lammps_positions
check "GROMACS with -reprod" --hosts 4 --wire -- as_on_tcp gromacs_trajectory

if [[ -d $mpi4py_tests ]]; then
    for module in "$mpi4py_tests"/test_*.py; do
        module=$(basename "$module" .py)
        check "mpi4py $module" --hosts 3 --wire -- as_on_tcp mpi4py_passes "$module"
    done
else
    echo "not ok - mpi4py's test suite was NOT RUN: its source package could not be fetched"
    echo "#   Another release may have it: test/in-debian trixie ./run test --outside"
    exit 1
fi
