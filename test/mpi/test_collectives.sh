#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Every blocking collective, on 2 to 16 ranks.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# collectives_on RANKS LAB-OPTION...
collectives_on() {
    check "collectives on $1 ranks, ${*:2}" "${@:2}" -- carries "$1" collectives all barrier
}

collectives_on 2 --hosts 2
collectives_on 2 --hosts 2 --loss 10
collectives_on 3 --hosts 3 --loss 1
collectives_on 4 --hosts 1
collectives_on 7 --hosts 7 --loss 10
collectives_on 16 --hosts 16
collectives_on 16 --hosts 4 --loss 1
