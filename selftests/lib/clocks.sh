# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# For the tests of clocks. Source it after lib.sh.

# shellcheck source=selftests/lib/marks.sh
source "$(dirname "${BASH_SOURCE[0]}")/marks.sh"

# check_marks COUNT GAP_US SCENARIO PERF_OPTION...: records marks that each lie
# between two readings of every clock, and asserts that no conversion misses.
check_marks()
{
	"${quick_record[@]}" -m 1024 -R "${@:4}" -- \
		"$PERFMARK_PROGS/clock_marks" "$1" "$2" "$3" brackets
	verdict=$("$PERFMARK_PROGS/clock_check" brackets perf.data)
	echo "$verdict"
	assert_contains "$verdict" "\"marks\":$1,\"misses\":0,"
}

# figure KEY [JSON]: a whole number from one line of JSON, by default the last verdict.
figure()
{
	json_number "${2:-$verdict}" "$1"
}

# fit_of CLOCK: its line of JSON.
fit_of()
{
	perfmark time fit --format json | grep "^{\"clock\":\"$1\",\"reference\""
}
