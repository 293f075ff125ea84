#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# What an administrator does: configure, install, uninstall, and the same from a tarball.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

configure() {
    local flags
    mapfile -t flags < <(make -s -C "$build" print-ompi-flags)
    "$root/configure" "${flags[@]}" CFLAGS=-O0 "$@" >"$output" 2>&1
}

# refused MESSAGE CONFIGURE-ARGUMENT...
refused() {
    ! configure "${@:2}" || fail "configure accepted ${*:2}"
    expect_output "$1"
}

names_what_is_missing() {
    refused 'libfabric.* not found.*libfabric-dev' PKG_CONFIG_LIBDIR=/nonexistent PKG_CONFIG_PATH=
    refused 'mpicc was not found.*libopenmpi-dev' MPICC=/nonexistent/mpicc
    refused "is not Open MPI's source" --with-ompi-source=.
}

installs_where_open_mpi_looks() {
    local components
    components=staged$(ompi_info --parsable --path pkglibdir | sed -n 's/^path:pkglibdir://p')
    configure
    make -s -j2 install DESTDIR="$PWD/staged"
    nm -D --defined-only "$components/mca_btl_dgram.so" | cut -d ' ' -f 3 | tee "$output"
    expect_output '^mca_btl_dgram_component$'
    ! grep -v '^mca_[a-z]*_dgram_component$' "$output" || fail "those symbols should be hidden"
    [[ -f staged$(pkg-config --variable=libdir libfabric)/libfabric/libfastudp-fi.so ]]
    [[ -z $(find staged -name '*.la' -o -xtype l) ]]
    make -s uninstall DESTDIR="$PWD/staged"
    ! find staged ! -type d | grep . || fail "uninstall left those files"
}

# The tarball's test programs are built; running them again would show nothing new.
tarball_passes_distcheck() {
    configure
    make -s -j2 distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0 TESTS=
}

check "configure names what is missing" --hosts 1 -- names_what_is_missing
check "with no prefix, install goes where Open MPI looks" --hosts 1 -- installs_where_open_mpi_looks
check "make distcheck" --hosts 1 -- tarball_passes_distcheck
