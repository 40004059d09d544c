#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: run.sh KERNEL [GROUP...]
#
# Prints the table of Documentation/performance.md, or some groups of its rows.
# KERNEL is a guest's name, or "host" for this machine, with the module loaded.

set -euo pipefail

cd "$(dirname "$0")/.."
source bench/table.sh

all=(native instructions idle marks tail gate counted sleep triggers redis decode flight)
place=$1
shift
(($#)) || set -- "${all[@]}"

with_module=()
for group; do
	if [[ " ${all[*]} " != *" $group "* ]]; then
		echo "bench: no group is called $group; there are: ${all[*]}" >&2
		exit 2
	fi
	[[ $group =~ ^(native|instructions|redis|decode|flight)$ ]] || with_module+=("$group")
done

measure_here()
{
	local root=()

	((!EUID)) || root=(sudo)
	"${root[@]}" env PATH="$PWD/build/bin:$PWD/selftests/lib:$PATH" PERFMARK_SRC="$PWD" \
		PERFMARK_BUILD="$PWD/build" PERFMARK_PROGS="$PWD/build/selftests/progs" \
		BLOCKS="${BLOCKS:-}" V="${V:-}" bench/measure.sh "$@"
}

# A guest that came to doubt its TSC would change to a clock ten times as slow in mid-run.
measure_in_guest()
{
	KARGS="tsc=reliable ${KARGS:-}" PARALLEL=1 TIMEOUT=${TIMEOUT:-1800} \
		selftests/vm/boot.sh "$place" \
		"BLOCKS=$((${BLOCKS:-0})) V=${V:+1} bench/measure.sh $*"
}

MAKEFLAGS='' make -s -j"$(nproc)" userspace workloads build/bench/worker >&2
table_head
[[ " $* " != *" native "* ]] || bench/native.sh
[[ " $* " != *" instructions "* ]] || bench/instructions.sh
if ((${#with_module[@]})); then
	if [[ $place == host ]]; then
		measure_here "${with_module[@]}"
	else
		measure_in_guest "${with_module[@]}"
	fi
fi
[[ " $* " != *" redis "* ]] || bench/redis.sh
[[ " $* " != *" decode "* ]] || bench/decode.sh
[[ " $* " != *" flight "* ]] || bench/flight.sh
