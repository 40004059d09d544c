#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Spans of fibers and coroutines, and those that longjmp() leaves.
#
# test-kernels: 6.12

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

# One recording has them all, each in a process of its own, since perf is slow to start.
ways=('fibers 5' 'fibers 40' 'scoped-fibers 100' 'coroutines 100' 'deep 50' jumps scoped-jumps)

# A line for each process: the spans that are complete, and how many of those end right
# after their own "ends", and how many have their level as an argument.
# shellcheck disable=SC2016 # for jq
verdicts='[.traceEvents[] | select(.cat == "span" or .cat == "mark")] | group_by(.pid)[] |
	map(select(.cat == "mark")) as $texts |
	map(select(.cat == "span" and (.args.cut_off | not))) |
	[length, (map((.ts + .dur) as $last | select(
		"ends " + .name == ($texts | map(select(.ts <= $last + 0.0005)) | last.name)
	)) | length), (map(select("task\(.args.level)" == .name)) | length)] | join("/")'

test_each_span_has_its_own_end_or_is_cut_off()
{
	# shellcheck disable=SC2016 # for the inner shell
	"${quick_record[@]}" -R -e "$buffered" -- sh -c 'for way; do "$0" $way; done' \
		"$PERFMARK_PROGS/switcher" "${ways[@]}"
	perfmark export --format chrome --stacks none -o timeline.json
	# How many of the 40 are cut off depends on whether the end is a tail call.
	assert_match "$(jq -r "$verdicts" timeline.json | xargs)" \
		'^5/5/0 (24/24|32/32)/0 100/100/0 100/100/0 50/50/50 36/36/0 38/38/0$'
}

run_tests
