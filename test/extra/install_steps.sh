#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# The half of install.sh that runs inside a throwaway root, which it changes freely.
# Text in single quotes is for the user's shell to expand.
# shellcheck disable=SC2016
set -euo pipefail

[[ $PWD == /checkouts/* ]] || {
    echo "This changes the whole system. Run ./run test --install instead." >&2
    exit 2
}
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
readonly made=/srv/$release log=/tmp/step.log output=/tmp/job.log

failures=0
exec 3>&2
BASH_XTRACEFD=3

# step NAME FUNCTION [ARGUMENT...]
step() {
    local status
    set +e
    (set -ex && "${@:2}") >"$log" 2>&1 3>&1
    status=$?
    set -e
    if ((status != 0)); then
        echo "not ok - $release: $1"
        tail -n 60 "$log" | sed 's/^/#   /'
        failures=$((failures + 1))
    else
        echo "ok - $release: $1"
    fi
}

install_packages() {
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# as_user SCRIPT [ARGUMENT...]: in a login shell, in the user's home.
as_user() {
    runuser -u user -- env -C /home/user bash -elc "$1" bash "${@:2}"
}

# Leaves a repository to clone and the lab, and takes the checkout away.
set_up() {
    apt-get update -qq
    install_packages sudo git
    useradd --create-home user
    echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
    install test/lab /usr/local/bin
    rm .copied-files
    git init -q
    git add -A
    git -c user.name=test -c user.email=test@localhost commit -qm snapshot
    git clone -q --bare . /srv/dgram.git
    mkdir -p "$made"
    chown -R user /srv/dgram.git "$made"
    rm -rf /checkouts
}

# Prints "dgram" or "tcp", by whether UDP reached a host during a job with no options. The user's
# shell first runs the argument.
carrier() {
    as_user "${1:-true}"'
        lab sh -ec "timeout 60 mpirun -n 2 $1 barrier; lab on h1 nstat -asz UdpInDatagrams"' \
        "$made/collectives" >"$output" 2>&1 || {
        cat "$output" >&2
        return 1
    }
    sed -i '/plm:.sh: Warning: setpgid/d' "$output"
    cat "$output" >&2
    awk '$1 == "UdpInDatagrams" { print ($2 > 0 ? "dgram" : "tcp") }' "$output"
}

# silently_uses TRANSPORT [SHELL-COMMANDS]
silently_uses() {
    [[ $(carrier "${2-}") == "$1" ]]
    [[ -z $(sed '/^#kernel/d; /^UdpInDatagrams/d' "$output") ]]
}

demo_from_nothing() {
    as_user 'git clone -q /srv/dgram.git && cd dgram && ./run demo' | tee "$output"
    grep -q '^1% of packets lost' "$output"
}

# No one Standards-Version is current in both releases.
build_package() {
    as_user 'cd dgram && ./run package && make -C build test/mpi/collectives || exit
        cp build/package/openmpi-dgram_*.deb build/package/dgram-*[0-9].tar.gz "$1"
        cp build/test/mpi/collectives build/prefix/lib/openmpi/mca_btl_dgram.so "$1"' "$made"
    cp -L /usr/lib/*/libopen-pal.so.?? "$made"
    install_packages lintian
    as_user 'mv dgram/build/package . && rm -rf dgram
        lintian --pedantic --display-info --fail-on error,warning,info,pedantic \
            --suppress-tags out-of-date-standards-version package/*.changes'
}

# What docs/install.md adds for Debian 13.
options_for_release() {
    [[ $release == bookworm ]] ||
        echo 'config/debian-source libopenmpi-dev ~/openmpi-source
            set -- --with-ompi-source="$HOME/openmpi-source"'
}

# divert_by_hand --add|--remove, as docs/install.md does on Debian 13.
divert_by_hand() {
    [[ $release == bookworm ]] ||
        dpkg-divert --local --rename "$1" "$(echo /usr/lib/*/pmix2)/share/pmix-mca-params.conf"
}

# installs_for_everyone SHELL-COMMANDS, which leave the source in ~/dgram.
installs_for_everyone() {
    silently_uses tcp
    as_user "$1 && cd dgram; $(options_for_release)"'
        ./configure "$@" && make -j"$(nproc)" && sudo make install && mv ~/dgram ~/hidden'
    divert_by_hand --add
    silently_uses dgram
    as_user 'mv hidden dgram && cd dgram && sudo make uninstall && rm -rf ~/dgram'
    silently_uses tcp
    divert_by_hand --remove
}

readonly unpack="tar -xf $made/dgram-*.tar.gz && mv dgram-*/ dgram"

installs_under_home() {
    local variables='
        export OMPI_MCA_mca_base_component_path=$HOME/.local/lib/openmpi:SYSTEM_DEFAULT
        export PMIX_MCA_mca_base_component_path=$(pkg-config --variable=libdir pmix)/pmix'
    rm /etc/sudoers.d/user
    as_user "$unpack && cd dgram; $(options_for_release)"'
        ./configure --prefix="$HOME/.local" "$@" && make -j"$(nproc)" install && rm -rf ~/dgram'
    silently_uses dgram "$variables"
    silently_uses tcp
}

package_installs() {
    install_packages iproute2 "$made"/openmpi-dgram_*.deb
    silently_uses dgram
    # Its status also counts warnings, such as one about the lab's offloads.
    as_user 'lab timeout 60 mpirun -n 2 dgram-check' | tee "$output" || true
    grep -q '2 of 2 links work' "$output"
    dpkg -L openmpi-dgram | grep -q man7/dgram.7
}

package_is_removed() {
    apt-get remove -qq -y openmpi-dgram
    silently_uses tcp
    [[ -z $(dpkg-divert --list openmpi-dgram) ]]
    [[ $release == bookworm ]] || ls /usr/lib/*/pmix2/share/pmix-mca-params.conf
}

package_follows_an_install_from_source() {
    divert_by_hand --add
    install_packages "$made"/openmpi-dgram_*.deb
    silently_uses dgram
    apt-get purge -qq -y openmpi-dgram
    dpkg-divert --list | grep '^local diversion of .*/pmix-mca-params.conf'
    divert_by_hand --remove
    ls /usr/lib/*/pmix2/share/pmix-mca-params.conf
}

# declines FOLDER: first alone, and then beside the Open MPI library that it was built for.
declines() {
    local variables="export OMPI_MCA_mca_base_component_path=$1:SYSTEM_DEFAULT
        export PMIX_MCA_mca_base_component_path=\$(echo /usr/lib/*/pmix2/lib/pmix)"
    [[ $(carrier "$variables") == tcp ]]
    grep 'unable to open mca_btl_dgram' "$output"
    [[ $(carrier "$variables LD_LIBRARY_PATH=$1") == tcp ]]
    grep -E 'unable to open mca_btl_dgram|^dgram will not be used' "$output"
}

from_source() {
    step "./run demo, from nothing, as a user with sudo" demo_from_nothing
    step "./run package is clean under lintian" build_package
    step "the tarball installs and uninstalls" installs_for_everyone "$unpack"
    step "a git clone installs and uninstalls" installs_for_everyone \
        'git clone -q /srv/dgram.git && dgram/autogen.pl'
    step "a user without sudo installs under \$HOME" installs_under_home
}

from_package() {
    local other
    step "the package installs" package_installs
    step "removing the package restores tcp" package_is_removed
    [[ $release == bookworm ]] ||
        step "the package keeps a diversion made by hand" package_follows_an_install_from_source
    for other in /srv/*/mca_btl_dgram.so; do
        other=$(dirname "$other")
        [[ $other == "$made" ]] || step "a component built on ${other##*/} declines" declines "$other"
    done
}

step "a user, sudo and git" set_up
cd /
"$1"
((failures == 0))
