#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Parameters, good and bad, and what dgram prints.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

ompi_info_shows_every_parameter() {
    local name
    ompi_info --param btl dgram --level 9 --parsable >"$output"
    for name in provider if_include if_exclude port_min port_range {prio_,}{sd,rd}_num cq_num \
        socket_buffer {peer,connect}_timeout stats connectivity_map; do
        expect_output ":btl_dgram_$name:help:.{20}"
    done
    expect_output ':btl_dgram_provider:value:fastudp$'
    expect_output ':btl_dgram_peer_timeout:value:60$'
    expect_output ':btl_dgram_connect_timeout:value:10$'
}

# refused NAME VALUE WHAT-IS-ALLOWED
refused() {
    failing_job -n 2 --mca "btl_dgram_$1" "$2" collectives barrier
    expect_output "btl_dgram_$1 .*$3"
    expect_no_output 'Signal|couldn.t (open|find)'
}

# Though tcp could run the job, a mistake is not passed over.
bad_parameters_stop_the_job() {
    btl=dgram,tcp,self
    refused sd_num many 'from [0-9]+ to [0-9]+'
    refused prio_rd_num -1 'from [0-9]+ to [0-9]+'
    refused rd_num 65537 'to 65536'
    refused cq_num 2 'at least [0-9]+'
    refused port_min 65536 'to 65535'
    refused socket_buffer 1 'from [0-9]+ to [0-9]+'
    refused peer_timeout soon 'seconds'
    refused connect_timeout '%s%n' '"%s%n".*seconds'
    refused eager_limit 1 'from [0-9]+ to [0-9]+'
    refused provider nosuch '"nosuch".*fastudp'
    refused if_include eth7 '"eth7".*eth0 10\.77\.0\.'
    refused if_exclude 10.77.0.0/99 'malformed'
}

shortest_queues_work() {
    export OMPI_MCA_btl_dgram_{prio_,}{sd,rd}_num=1
    carries 2 point_to_point sizes order
}

small_fragments_work() {
    export OMPI_MCA_btl_dgram_{eager_limit,max_send_size,rndv_eager_limit}=2048
    carries 2 point_to_point sizes datatypes
}

# Rail 0 is cut, and the rule counts any attempt to use it.
keeps_to_the_second_rail() {
    lab cut rail=0 proto=udp
    export "OMPI_MCA_btl_dgram_$1=$2"
    carries 2 point_to_point order
    (($(lab dropped) == 0))
}

is_silent_by_default() {
    OMPI_MCA_btl_dgram_stats=0 job -n 2 collectives barrier
    expect_no_output .
}

statistics_lines_are_whole() {
    OMPI_MCA_btl_dgram_stats=0.05 job -n 2 hardship last_packet
    (($(grep -c '^dgram stats rank 0:' "$output") > 1))
    (($(grep -c ' final:' "$output") == 2))
    ! grep -Ev '^(dgram stats rank [01]( final)?:( [a-z_]+=[0-9]+)+|arrived after .* ms)$' "$output" ||
        fail "those lines are malformed"
    expect_counter bytes_sent -eq "$(counter bytes_received)"
    expect_counter messages_sent -eq "$(counter messages_received)"
}

help_messages_get_their_arguments() {
    local flags
    mapfile -t flags < <(make -s -C "$build" print-compile-flags)
    (cd "$build" && /usr/bin/python3 "$root/test/mpi/help_arguments.py" "$root" "${flags[@]}")
}

check "ompi_info shows every parameter" --hosts 1 -- ompi_info_shows_every_parameter
check "bad parameters stop the job" -- bad_parameters_stop_the_job
check "the shortest queues work, 1% loss" --loss 1 -- shortest_queues_work
check "small fragments work, 1% loss" --loss 1 -- small_fragments_work
check "if_include is obeyed" --rails 2 -- keeps_to_the_second_rail if_include ' 10.77.1.0/24, '
check "if_exclude is obeyed" --rails 2 -- keeps_to_the_second_rail if_exclude eth0
check "a healthy job prints nothing" -- is_silent_by_default
check "statistics lines are whole" --wire -- statistics_lines_are_whole
check "help messages get all their arguments" --hosts 1 -- help_messages_get_their_arguments
