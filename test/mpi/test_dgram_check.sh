#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# dgram-check, on networks that are fit and on those that are not.
# shellcheck source=test/mpi/networks.sh
source "$(dirname "$0")/networks.sh"

tool=("$prefix/bin/dgram-check" --seconds 0.2)
# Within the cap of any distribution, so that this machine's sysctl does not matter.
export OMPI_MCA_btl_dgram_socket_buffer=128k OMPI_MCA_odls_base_sigkill_timeout=0

# exits_with STATUS MPIRUN-ARGUMENT...
exits_with() {
    local status=0
    try_job "${@:2}" || status=$?
    ((status == $1)) || fail "the status is $status, not $1"
}

fit_cluster() {
    exits_with 0 -n 5 "${tool[@]}"
    expect_output '^dgram-check: measuring'
    expect_output '3 hosts; 6 of 6 links work'
    # The two rails are equal, and the one that is named is the one that measured faster.
    expect_output '^h3 +h1 +eth([01]) -> 10.77.\1.1 \+1 +1500 +[0-9.]+ us +0\.[0-9]% +[1-9][0-9]* MB/s'
    expect_output '^Fit for dgram\.$'
}

# Not even TCP passes between h3 and the others.
host_is_cut_off() {
    lab cut host=h3
    firewall h2 'ct state established accept; meta l4proto udp drop'
    exits_with 2 -n 5 "${tool[@]}" --timeout 0.5
    expect_output '^h4 +h5 +eth0 -> 10.77.0.5 +1500 '
    expect_output '^h1 +h3 +eth0 -> 10.77.0.3 +no (answer|route)'
    expect_output 'ERROR: UDP is blocked on 8 links'
    expect_output 'Look first at: h3$'
    expect_output 'Remedy: Let UDP pass'
    expect_output 'h1 to h2: no answer until the other host had sent first'
    expect_output '^Not fit'
}

slowed_cluster() {
    lab cut from=h1 over=1450
    lab loss 5 from=h2
    lab on h2 ethtool -K eth0 gro off
    exits_with 1 -n 2 --mca btl_dgram_socket_buffer 1G "${tool[@]}" --json
    /usr/bin/python3 - "$output" <<'END'
import json, sys
text = open(sys.argv[1]).read()
report, _ = json.JSONDecoder().raw_decode(text[text.index("{"):])
problems = {problem["id"]: problem["examples"] for problem in report["problems"]}
assert [host["name"] for host in report["hosts"]] == ["h1", "h2"]
assert report["links"][1]["mtu"] == 1500 and 2 < report["links"][1]["loss_percent"] < 15
assert problems["black-hole"] == ["h1 to h2: the cards have MTU 1500, but only 1450 passes"]
assert problems["no-offload"] == ['h2: eth0 has "gro off"']
assert len(problems["small-buffer"]) == 2 and "loss" in problems and report["status"] == 1
END
}

settings_are_a_jobs() {
    lab on h2 ip link set eth1 down
    exits_with 2 -n 3 --mca btl_tcp_if_include eth1 "${tool[@]}"
    expect_output '^h1 +h3 +eth1 -> 10.77.1.3 '
    expect_output 'h2: btl_tcp_if_include is "eth1", which matches no usable interface'
}

arguments() {
    "${tool[@]}" --help | grep -q '^Exit status'
    ! "${tool[@]}" 2>"$output" || fail "it ran without mpirun"
    expect_output 'Start me with mpirun'
    ! "${tool[@]}" --timeout soon 2>"$output" || fail "it took a bad number"
    expect_output 'timeout is "soon". It must be a number of seconds'
    exits_with 3 -n 2 "${tool[@]}" --jsno
    (($(grep -c '"--jsno" is no option' "$output") == 1))
}

check "a fit cluster" --hosts 3 --rails 2 --wire -- fit_cluster
check "a host that is cut off, and one behind a stateful firewall" --hosts 5 --wire -- host_is_cut_off
check "all that slows a cluster, as JSON" --wire -- slowed_cluster
check "the settings are those of a job" --hosts 3 --rails 2 --wire -- settings_are_a_jobs
check "bad arguments" -- arguments
