#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: run.sh PLACES [TEST_OR_SUITE...]
#
# Builds and runs the tests of each place ("host" or a kernel's name), JOBS
# places at a time. The last line is "N passed, N failed, N skipped".
#
# Each comment line "test-boot: ARGUMENTS" in a test has it run in a guest
# booted with those kernel arguments, instead of in the ordinary one, which is "-".

set -euo pipefail
shopt -s inherit_errexit

cd "$(dirname "$0")/.."
# shellcheck source=selftests/tags.sh
source selftests/tags.sh

places=$1
shift
# The tests of each job, under "PLACE|KERNEL ARGUMENTS".
declare -A tests_of
jobs=()

plan()
{
	local place=$1 tests test boot

	tests=$(selftests/list.sh "$@")
	for test in $tests; do
		while read -r boot; do
			[[ $boot != - ]] || boot=
			[[ ${tests_of[$place|$boot]:-} ]] || jobs+=("$place|$boot")
			tests_of[$place|$boot]+=" $test"
		done <<<"$(tag test-boot "selftests/$test")"
	done
}

for place in $places; do
	plan "$place" "$@"
done
if ((${#jobs[@]} == 0)); then
	echo "no test is named '$*' in: $places" >&2
	exit 2
fi

mkdir -p build/results
find build/results -mindepth 1 -maxdepth 1 -mmin +240 -exec rm -r {} +
results=$(mktemp -d build/results/XXXX)
ln -sfn "${results##*/}" build/results/last

# shellcheck disable=SC2086 # lists of tests
for job in "${jobs[@]}"; do
	selftests/prepare.sh "${job%%|*}" ${tests_of[$job]}
done

# shellcheck disable=SC2086
for job in "${jobs[@]}"; do
	(($(jobs -pr | wc -l) < ${JOBS:-$(nproc)})) || wait -n || true
	name=${job%|}
	selftests/job.sh "$results/${name//[^[:alnum:].=]/-}.log" "${job%%|*}" "${job#*|}" \
		${tests_of[$job]} &
done
wait

# A job that left no tally has failed.
tail -qn 1 "$results"/*.tally | awk -v jobs=${#jobs[@]} '
	{ passed += $1; failed += $3; skipped += $5 }
	END {
		failed += jobs - NR
		printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
		exit failed > 0
	}'
