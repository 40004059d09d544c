#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What a real viewer, speedscope in headless Chromium, makes of the demo's exports.
# build/viewer/slow-requests.png is the picture in the manual.
#
# test-tier: all
# test-timeout: 1800

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/viewers.sh
source "$PERFMARK_SRC/selftests/lib/viewers.sh"

exports=$viewer/demo

# look FILE PROFILE [PICTURE]: see look.js.
look()
{
	speedscope "$@" >shown
	cat shown
}

# total_of FRAME: its share of what is shown, in whole percent. Arguments follow a name.
total_of()
{
	awk -v frame="$1" '$5 == frame { gsub(/[(<%)]/, "", $2); sum += $2; seen = 1 }
			   END { if (seen) print int(sum) }' shown
}

test_the_demo_leaves_a_timeline_and_a_flame_graph()
{
	install_from_npm
	rm -rf "$exports"
	in_guest 'examples/demo.sh build/viewer/demo'
	assert_contains "$(<"$exports/slow.svg")" '<title>rebuild_index'
	assert_contains "$(<"$exports/slow.svg")" '<title>append_to_journal'
}

test_speedscope_shows_both_causes_under_their_spans()
{
	look "$exports/slow.folded" . "$viewer/slow-requests.png"
	assert_eq "$(total_of request)" 100
	# A busy host takes away CPU samples, and not sleep.
	assert_between "$(total_of rebuild_index)" 0 90
	assert_between "$(total_of append_to_journal)" 10 99
}

test_speedscope_shows_a_threads_spans_and_sleeps_on_the_timeline()
{
	look "$exports/timeline.json" 'journal \(.*tid'
	assert_between "$(total_of compaction)" 1 99
	assert_between "$(total_of '[asleep]')" 1 99
	assert_eq "$(total_of request)" ""
}

test_speedscope_shows_its_stacks_on_a_second_track()
{
	look "$exports/timeline.json" 'journal [0-9]+ stacks'
	assert_between "$(total_of compact_journal)" 0 99
}

run_tests
