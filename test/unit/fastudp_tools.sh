#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
#
# libfabric's own tools run on the plug-in: the installed one under ./run, else the one just built.
set -uo pipefail

if [[ ${1-} != inside ]]; then
    exec unshare --map-root-user --net bash "$0" inside
fi
PATH=$PATH:/usr/sbin:/sbin
export FI_PROVIDER_PATH=${DGRAM_BUILD:+$DGRAM_BUILD/prefix/lib/libfabric}
: "${FI_PROVIDER_PATH:=.libs}"
ip link set lo up mtu 9000

# A plug-in that was built with a sanitizer needs its runtime loaded first.
runtimes=$(ldd "$FI_PROVIDER_PATH/libfastudp-fi.so" | awk '/lib[at]san/ { print $3 }')
tool() {
    LD_PRELOAD=$runtimes ASAN_OPTIONS=detect_leaks=0 timeout 20 "$@"
}

listed_alone() {
    [[ $(tool fi_info | grep 'provider:.*fastudp' | sort -u) == 'provider: fastudp' ]]
}

pingpong() {
    local options=(-p fastudp -e dgram -c -I 5) server output
    tool fi_pingpong "${options[@]}" >/dev/null &
    server=$!
    for _ in {1..400}; do
        [[ -z $(ss --no-header --listening --tcp) ]] || break
        sleep 0.05
    done
    output=$(tool fi_pingpong "${options[@]}" 127.0.0.1)
    wait "$server" && grep -Eq '^4k +5 +=5' <<<"$output"
}

failures=0
report() {
    if (($1 == 0)); then
        echo "ok - $2"
    else
        echo "not ok - $2"
        failures=$((failures + 1))
    fi
}

listed_alone
report $? "fi_info lists fastudp, with nothing layered on it"
pingpong
report $? "fi_pingpong runs with data checks"
((failures == 0))
