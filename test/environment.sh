# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Sets $root, $build and $prefix, and points Open MPI at the components that ./run installed there.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${DGRAM_BUILD:-$root/build}")
prefix=$build/prefix
export DGRAM_BUILD=$build

# This path replaces Open MPI's own, so both are named. ./run build wrote the second one down.
if [[ -f $build/ompi-component-dir ]]; then
    OMPI_MCA_mca_base_component_path=$prefix/lib/openmpi:$(<"$build/ompi-component-dir")
    # Open MPI 5's mpirun would otherwise hand the same path to PMIx, which has components too.
    PMIX_MCA_mca_base_component_path=$(pkg-config --variable=libdir pmix)/pmix
    export OMPI_MCA_mca_base_component_path PMIX_MCA_mca_base_component_path
fi
