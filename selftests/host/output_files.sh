#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What -o and PERFMARK_OUTPUT do to the user's files.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

recording=$PERFMARK_SRC/selftests/recordings/buffered.perf

# timeline OUTPUT [OPTION...]
timeline()
{
	perfmark export --format chrome --stacks none -i "$recording" -o "$@"
}

test_standard_output_is_added_to_and_a_fifo_and_dev_null_are_written()
{
	timeline expected
	echo before >log
	timeline /dev/stdout >>log
	cmp log <(echo before; cat expected)
	mkfifo fifo
	cat fifo >piped &
	timeline fifo
	wait $!
	cmp piped expected
	timeline /dev/null
	[[ -c /dev/null && -p fifo ]]
}

test_a_file_keeps_its_links_and_its_mode()
{
	timeline expected
	assert_eq "$(stat -c %a expected)" 600
	echo old | tee linked >target
	chmod 640 linked target
	ln linked twin
	ln -s target soft
	ln -s absent dangling
	timeline twin
	timeline soft
	timeline dangling
	cmp linked expected
	cmp target expected
	cmp absent expected
	assert_eq "$(stat -c %a:%h linked target | xargs)" '640:2 640:1'
	[[ -L soft && -L dangling ]]
}

test_no_input_is_written_over()
{
	local before

	date -Ins >app.log
	before=$(<app.log)
	ln app.log twin
	run timeline twin --log app.log
	assert_status 1
	assert_contains "$err" 'twin: that is the input'
	run perfmark stat -e page-faults -o twin -- cat app.log
	assert_contains "$err" 'twin: that is the input'
	run perfmark stat -e page-faults -o twin -- cat <app.log
	assert_contains "$err" 'twin: that is the input'
	run perfmark stat -e page-faults --control app.log --ack twin -- true
	assert_contains "$err" 'twin: that is the input'
	run env PERFMARK_EVENTS=faults PERFMARK_OUTPUT=twin "$counted" region <app.log
	assert_status 0
	assert_contains "$err" 'twin: that is the input'
	assert_eq "$(<app.log)" "$before"
}

test_a_failure_leaves_the_old_file_and_nothing_else()
{
	need_counters
	echo old >counts
	run perfmark stat -e page-faults -o counts -- ./absent
	assert_status 127
	assert_match "$(ulimit -f 0; timeline counts 2>&1 || echo "status $?")" 'too large.status 1'
	assert_eq "$(<counts) $(ls -A)" 'old counts'
}

test_counts_that_fall_short_are_written_all_the_same()
{
	need_counters
	run perfmark stat -e page-faults --span absent --format json -o counts -- true
	assert_status 1
	assert_contains "$(<counts)" '"span":"absent"'
}

run_tests
