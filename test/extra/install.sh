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
status=0

# The steps leave what they made in /srv/RELEASE.
for release in "$@"; do
    export DGRAM_ROOTS=$scratch/source
    test/in-debian "$release" true
    cp -a "$DGRAM_ROOTS/$release" "$scratch/package"
    test/in-debian "$release" bash test/extra/install_steps.sh from_source || status=1
    mv "$DGRAM_ROOTS/$release/srv/$release" "$scratch/made"
done

for release in "$@"; do
    export DGRAM_ROOTS=$scratch/package
    cp -a "$scratch/made/." "$DGRAM_ROOTS/$release/srv"
    test/in-debian "$release" bash test/extra/install_steps.sh from_package || status=1
done
exit "$status"
