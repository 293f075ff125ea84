# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# What the failure tests share.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

export OMPI_MCA_btl_dgram_peer_timeout=1
export OMPI_MCA_btl_dgram_eager_limit=16384 OMPI_MCA_btl_dgram_max_send_size=16384
job_seconds=30

# It sets the moments of the faults. Each lab reads this file again, and must see the same checks.
export DGRAM_TEST_SEED=${DGRAM_TEST_SEED:-$RANDOM}

# with_fake FUNCTION [ARGUMENT...]: jobs run on the fake provider, which `fake WORD...` then steers.
with_fake() {
    export OMPI_MCA_btl_dgram_provider=fake
    export FI_PROVIDER_PATH=$build/test/fake/.libs DGRAM_FAKE_FILE=$PWD/fake-script
    "$@"
}

fake_command() {
    echo "echo $* >fake-script.new && mv fake-script.new fake-script"
}

fake() {
    sh -c "$(fake_command "$@")"
}

expect_lines() {
    local found
    found=$(grep -Ec -- "$2" "$output") || true
    ((found == $1)) || fail "$found lines have /$2/, not $1"
}
