#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Every byte of every kind of message, on clean and lossy links.
# shellcheck source=test/mpi/lib.sh
source "$(dirname "$0")/lib.sh"

# Rank 0 received through dgram at least the 256 MiB message.
huge_message() {
    job -n 2 point_to_point huge
    expect_counter bytes_received -gt $((256 << 20)) 0
}

on_stock_provider() {
    export OMPI_MCA_btl_dgram_provider=udp OMPI_MCA_btl_base_verbose=20
    carries "$@"
    expect_output 'provider udp'
}

# Ranks 0 and 2 share a host, and so do 1 and 3.
beside_shared_memory() {
    btl=dgram,vader,self
    carries "$@"
}

yields_to_shared_memory() {
    btl=dgram,vader,self
    job -n 2 --host h1:2 point_to_point sizes
    expect_no_output 'messages_sent=[1-9]'
}

outranks_tcp() {
    btl=dgram,tcp,self
    carries 2 point_to_point sizes
}

kinds=(sizes modes order datatypes)
check "messages, clean" -- carries 2 point_to_point "${kinds[@]}" packet_edges large_edges
check "messages, 1% loss" --loss 1 -- carries 2 point_to_point "${kinds[@]}" packet_edges
check "messages, 10% loss" --loss 10 -- carries 2 point_to_point "${kinds[@]}"
check "256 MiB, clean" -- huge_message
check "256 MiB, 1% loss" --loss 1 -- huge_message
check "IPv6 with jumbo frames, 1% loss" --family 6 --mtu 9000 --loss 1 -- \
    carries 3 point_to_point sizes order
check "a short receive buffer, clean" -- carries 2 point_to_point truncation
check "a short receive buffer, 1% loss" --loss 1 -- carries 2 point_to_point truncation
check "stock udp provider, messages" -- on_stock_provider 2 point_to_point sizes order packet_edges
check "stock udp provider, messages, 10% loss" --loss 10 -- \
    on_stock_provider 2 point_to_point sizes order
check "stock udp provider, collectives, 1% loss" --hosts 4 --loss 1 -- \
    on_stock_provider 4 collectives all
check "messages beside shared memory, 1% loss" --loss 1 -- \
    beside_shared_memory 4 point_to_point sizes order
check "collectives beside shared memory, clean" -- beside_shared_memory 5 collectives all barrier
check "collectives beside shared memory, 10% loss" --hosts 3 --loss 10 -- \
    beside_shared_memory 6 collectives all barrier
check "shared memory outranks dgram" -- yields_to_shared_memory
check "dgram outranks tcp" -- outranks_tcp
