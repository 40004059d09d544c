#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Marks at this machine's own speed, without the module, beside Tracy and Quill.

set -euo pipefail

cd "$(dirname "$0")/.."
export PERFMARK_BUILD=$PWD/build PATH=$PWD/build/bin:$PATH LTTNG_UST_REGISTER_TIMEOUT=0
source bench/table.sh
source bench/rounds.sh
source bench/peers.sh

peers=$PERFMARK_BUILD/bench/peers
rivals=$PERFMARK_BUILD/bench/rivals

build_rivals()
{
	local conda

	conda=$(type -P micromamba mamba conda | sed -n 1p || :)
	[[ $conda ]] && unshare -rn true &&
		{ [[ -d $peers ]] || "$conda" create -qy -p "$peers" --override-channels \
			-c conda-forge tracy-profiler-client=0.13 quill=7; } &&
		{ [[ $rivals -nt bench/rivals.cc ]] ||
			g++ -O2 -std=c++17 -pthread -DTRACY_ENABLE -I"$peers"/include{,/tracy} \
				bench/rivals.cc -L"$peers/lib" -Wl,-rpath,"$peers/lib" -lTracyClient \
				-o "$rivals"; }
}

# Tracy listens on a port and broadcasts, so it gets a network with nothing but loopback.
start_rivals()
{
	local worker=("$rivals" "$cpu")

	# shellcheck disable=SC2016 # for the inner shell
	start rivals env TRACY_NO_SYS_TRACE=1 unshare -rn sh -c 'ip link set lo up && exec "$@"' -
}

sides=(spans:span=4000 scopes:scope=4000 lines:printf=1000 alone:snprintf=300 alone:counter=4000
	alone:bare-counter=4000)
has_rivals=
if build_rivals >&2; then
	has_rivals=1
	sides+=(rivals:zone=4000 rivals:line=1000)
else
	echo 'bench: Tracy and Quill are skipped: they take micromamba and user namespaces' >&2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
taskset -cp 0 $$ >/dev/null
for name in spans scopes lines threads; do
	start $name perfmark record --no-module --sample none -B -o $name.data --
done
start alone
[[ ! $has_rivals ]] || start_rivals
rounds=50 interleave "${sides[@]}" threads:span=4000 threads:two-threads=4000 alone:two-counters=4000
stop alone
check_marks spans scopes lines threads

ratio 'Native span / two ordered counter reads' 'at most 1.4' spans:span alone:counter
ratio 'Native span / two unordered counter reads' 'at most 1.4' spans:span alone:bare-counter
ratio 'Native scope / two ordered counter reads' '' scopes:scope alone:counter
ratio 'Native snprintf / printf mark' 'at least 6' alone:snprintf lines:printf
figures 'a / b / (c / d)' threads:span threads:two-threads alone:counter alone:two-counters |
	row "A second thread's gain, marks / counter reads" 'at least 0.9'
stat -c %s spans.data | awk -v marks="${events[spans]}" '{ print 2 * $1 / marks }' |
	row 'Bytes in the file for a native span' 'at most 16'
[[ $has_rivals ]] || exit 0

stop rivals
recorded 'Tracy and Quill' $(($(tail -n 1 rivals.log) + $(wc -l <quill.lines))) "${events[rivals]}"
ratio 'Native span / Tracy zone' 'under 1' spans:span rivals:zone
ratio 'Native printf mark / Quill line' 'at most 1.2' lines:printf rivals:line
