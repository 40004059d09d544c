#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: job.sh LOG PLACE KERNEL_ARGUMENTS TEST...
#
# Runs built tests on the host or in one boot of a guest, and judges them.

set -euo pipefail

cd "$(dirname "$0")/.."
# shellcheck source=selftests/tags.sh
source selftests/tags.sh

log=$1 place=$2 kernel_arguments=$3
shift 3
variant=$(variant_of "$place")
build=build${variant:+/$variant}
command=(selftests/exec.sh)
total=120

for test; do
	limit=$(tag test-timeout "selftests/$test")
	limit=${limit:-240}
	[[ $place != debug ]] || limit=$((limit * 4))
	total=$((total + limit))
	program=selftests/$test
	[[ $test == *.sh ]] || program=$build/${program%.c}
	command+=("$test" "$limit" "$PWD/$program")
done

if [[ $place == host ]]; then
	PERFMARK_SRC=$PWD PERFMARK_BUILD=$PWD/$build PERFMARK_PROGS=$PWD/build/selftests/progs \
		PATH=$PWD/$build/bin:$PWD/selftests/lib:$PATH "${command[@]}" >"$log"
else
	KARGS="$kernel_arguments ${KARGS:-}" TIMEOUT=$total \
		selftests/vm/boot.sh "$place" "${command[*]@Q}" >"$log" 2>"$log.guest" ||
		printf '\n== guest %d\n%s\n' $? "$(<"$log.guest")" >>"$log"
	rm "$log.guest"
fi

# Printed in one piece, since jobs run side by side.
awk -v place="$place" -v tests=$# -v verbose="${V:-}" -f selftests/tally.awk \
	selftests/expected-skips "$log" >"$log.tally" || true
[[ ! $kernel_arguments ]] || sed -i "1i with  $place $kernel_arguments:" "$log.tally"
sed '$d' "$log.tally"
