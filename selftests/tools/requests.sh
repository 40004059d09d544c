#!/bin/bash
# SPDX-License-Identifier: MIT
#
# record, report, filter and export on real programs, with stock perf. Not on the debug
# kernel, whose checkers make ordinary requests as slow as the planted ones.
#
# test-kernels: 6.1 6.12 newest rt
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

test_the_slow_requests_show_both_causes_and_the_whole_run_does_not()
{
	# Eight of 4,000 are slow by design.
	local slow=(--span request --slowest 16)

	run as_user "${perfmark_record[@]}" --sleep -F 1000 -- "$PERFMARK_BUILD/examples/server" 4000
	assert_status 0
	assert_match "${err##*$'\n'}" '^perfmark record: 40056 marks, .*0 lost; next: perfmark report$'
	assert_contains "$(perfmark report --format json)" '"span":"request","calls":4000,"cut_off":0'

	# A busy host makes some ordinary requests slow too. It also takes away CPU samples and
	# not sleep, so each kind is weighed on its own.
	perfmark export --format folded --stacks both "${slow[@]}" >slow
	perfmark export --format folded --stacks both >all
	assert_between "$(share_of slow '^request;execute;.*rebuild_index')" 60 100
	assert_between "$(share_of all rebuild_index)" 1 30
	assert_between "$(sleep_share_of slow '^request;execute;.*append_to_journal')" 60 100
	assert_between "$(sleep_share_of all append_to_journal)" 1 30

	perfmark filter "${slow[@]}" -o slow.data
	perfmark filter "${slow[@]}" --invert -o fast.data
	perf diff -f -o 1 -c delta-abs fast.data slow.data >difference 2>/dev/null
	assert_match "$(grep -m 1 '^[^#].*%' difference)" '\+[0-9.]+% .* rebuild_index'
}

test_a_profile_has_just_its_spans_and_stock_perf_reads_it()
{
	as_user "${perfmark_record[@]}" -z -F 1000 -- "$PERFMARK_PROGS/spanner" phases
	perfmark filter --span once -o once.data
	# The clocks' snapshots are kept from the whole run.
	perf report -i once.data --stdio --no-children -g none -s sym 2>/dev/null |
		awk '/^# Samples: / { is_cpu = /cpu-clock|cycles/ } is_cpu' >symbols
	assert_contains "$(grep -m 1 '^[^#].*%' symbols)" run_once
	assert_lacks "$(<symbols)" set_up
	assert_lacks "$(<symbols)" run_often
	assert_match "$(perf annotate -i once.data --stdio -s run_once)" '[1-9][0-9]*\.[0-9]+ +: +[0-9a-f]+:'

	perfmark export --format folded --span often -o folded
	assert_eq "$(matching -vc '^often;' folded)" 0
	assert_between "$(share_of folded run_often)" 50 100
}

run_tests
