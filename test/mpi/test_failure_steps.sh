#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# A communicator constructor returns the real error, at whichever of its messages the cut comes.
# With DGRAM_TEST_STEPS=all every constructor is cut at every step, which takes a while.
# shellcheck source=test/mpi/failure_lib.sh
source "$(dirname "$0")/failure_lib.sh"

export OMPI_MCA_btl_dgram_peer_timeout=0.5
mapfile -t constructors < <("$build/test/mpi/failure_steps")
# Open MPI 4.1 cannot reorder across the lab's hosts, over tcp either.
on_open_mpi_5 || mapfile -t constructors < <(printf '%s\n' "${constructors[@]}" | grep -v reordered)

# cuts link|host PLACE CONSTRUCTOR:STEP...
cuts() {
    job -n $(($# + 1)) failure_steps "$@"
    expect_lines $(($# - 2)) 'cut before message'
}

# with NAME=VALUE FUNCTION [ARGUMENT...]: sets an MCA parameter.
with() {
    export "OMPI_MCA_$1"
    "${@:2}"
}

# every_step link|host PLACE CONSTRUCTOR: the first job finds out how many steps there are.
every_step() {
    local steps trials=()
    cuts "$1" "$2" "$3:0"
    steps=$(sed -n 's/.*cut before message 0 of //p' "$output")
    while ((--steps > 0)); do
        trials+=("$3:$steps")
    done
    rm turn.*
    lab mend
    ((${#trials[@]} == 0)) || cuts "$1" "$2" "${trials[@]}"
}

# One seeded step of each of a few constructors, which the seed also picks.
some_steps() {
    local i trials=()
    echo "DGRAM_TEST_SEED=$DGRAM_TEST_SEED"
    RANDOM=$DGRAM_TEST_SEED
    for ((i = 0; i < 5; i++)); do
        trials+=("${constructors[RANDOM % ${#constructors[@]}]}:$RANDOM")
    done
    cuts host 3 "${trials[@]}"
}

# Rank 2 leads the upper half. Its messages 0, 2 and 4 go to the other leader.
# From groups, its messages 4 and 8 are the length of its list and the list, and 9 confirms that.
leaders_cut=(intercomm_create/WORLD:{0,2,4})

check "constructors fail at seeded steps" --hosts 8 -- some_steps
check "MPI_Intercomm_create leaves its groups whole" --hosts 6 -- cuts link 2 "${leaders_cut[@]}"
if on_open_mpi_5; then
    check "constructors from groups fail" --hosts 5 -- \
        cuts host 3 create_from_group/WORLD:0 create_from_groups/HALVES:0
    check "so they do if the leaders are parted, up to their lists of members" --hosts 7 -- \
        cuts link 2 create_from_groups/HALVES:{1,4,8,9}
    check "MPI_Dist_graph_create fails while it reorders" --hosts 6 -- \
        cuts link 3 dist_graph_reordered/WORLD:{7,8,9}
else
    check "it does so with no checks of parameters" --hosts 5 -- \
        with mpi_param_check=0 cuts link 2 "${leaders_cut[@]:1}"
    check "distributed graph constructors fail while they apply an info" --hosts 5 -- \
        with topo=basic cuts host 3 adjacent_with_info/WORLD:-2 dist_graph_with_info/WORLD:4
fi

[[ ${DGRAM_TEST_STEPS-} == all ]] || exit 0
for fault in "link 2" "host 3" "host 0"; do
    for constructor in "${constructors[@]}"; do
        # shellcheck disable=SC2086
        check "$constructor fails at every step, $fault" --hosts 27 -- every_step $fault "$constructor"
    done
done
