#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# install.sh [RELEASE...] tries what the README and docs/install.md tell a new user to do, in new
# Debian roots. Each release gets two: one builds from source, and one has only the package.
set -euo pipefail
cd "$(dirname "$0")/../.."

((EUID == 0)) || exec sudo bash test/extra/install.sh "$@"
(($# > 0)) || set -- bookworm trixie
scratch=$(mktemp -d -p /var/tmp)
trap 'rm -rf --one-file-system "$scratch"' EXIT
mkdir "$scratch/package" "$scratch/made"

# The steps leave what they made in /srv/RELEASE.
from_source() {
    local -x DGRAM_ROOTS=$scratch/source
    test/in-debian "$1" true
    cp -a "$DGRAM_ROOTS/$1" "$scratch/package"
    test/in-debian "$1" bash test/extra/install_steps.sh from_source || touch "$scratch/failed"
    mv "$DGRAM_ROOTS/$1/srv/$1" "$scratch/made"
}

from_package() {
    local -x DGRAM_ROOTS=$scratch/package
    cp -a "$scratch/made/." "$DGRAM_ROOTS/$1/srv"
    test/in-debian "$1" bash test/extra/install_steps.sh from_package || touch "$scratch/failed"
}

./run need debootstrap debian-archive-keyring
for half in from_source from_package; do
    running=()
    for release in "$@"; do
        "$half" "$release" &
        running+=($!)
    done
    for job in "${running[@]}"; do
        wait "$job" || touch "$scratch/failed"
    done
done
[[ ! -e $scratch/failed ]]
