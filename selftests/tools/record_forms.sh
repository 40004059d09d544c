#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The other ways in which perf writes a recording, and the ways it falls short.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
. "$(dirname "$0")/../lib/marks.sh"

test_compressed_directory_in_another_clock_is_merged_in_order()
{
	as_user "${quick_record[@]}" -R -e "$buffered" -z --threads -k mono -- "$marker" count 3 1000
	perfmark decode >marks
	assert_counted marks 3 1000
	assert_contains "$(perfmark info --format json)" '"clock":"mono"'
	assert_contains "$(perfmark info)" 'directory, compressed'
}

test_overwrite_dump_gives_the_newest_marks_oldest_first()
{
	local count

	as_user "${quick_record[@]}" -R -e "$direct" --overwrite -m 4 -- \
		taskset -c 0 "$marker" count 1 1000
	decoded perf.data >marks
	count=$(wc -l <marks)
	assert_between "$count" 50 200
	assert_eq "$(<marks)" "$(seq -f 'text 0 %g' $((1000 - count)) 999)"
}

test_killed_perf_leaves_its_whole_records_and_a_warning()
{
	local event size

	for event in "$direct" "$tracepoint"; do
		run "${quick_record[@]}" -R -e "$event" -- taskset -c 0 sh -c "
			$marker count 1 3000
			until [ \$(stat -c %s perf.data) -gt 200000 ]; do sleep 0.05; done
			kill -KILL \$PPID"
		assert_status 137
		perfmark decode >marks 2>err
		assert_contains "$(<err)" 'cut off'
		size=$(wc -l <marks)
		assert_between "$size" 1000 3000
		assert_counted marks 1 "$size"
	done
}

# perf is stopped during the first burst, so most of that one must be lost.
test_burst_into_a_tiny_ring_adds_up_on_both_paths()
{
	local event info lost

	for event in "$direct" "$buffered"; do
		as_user "${quick_record[@]}" -R -e "$event" -m 16 -- sh -c "
			kill -STOP \$PPID; $marker flood 15000; kill -CONT \$PPID; $marker count 2 2500"
		info=$(perfmark info --format json)
		lost=$(json_number "$info" lost)
		assert_between "$lost" 1 19999
		assert_eq $(($(json_number "$info" marks) + lost)) 20000
		assert_contains "$(perfmark decode 2>&1 >/dev/null)" ": $lost marks lost"
	done
}

test_tracepoint_shows_its_text_to_perf_script_and_decodes_alike()
{
	"${quick_record[@]}" -e "$tracepoint" -- sh -c "$marker kinds; $marker sizes"
	assert_contains "$(perf script)" 'hello 42'
	decoded perf.data >marks
	assert_eq "$(head -n 14 marks)" "$each_kind"
	assert_match "$(tail -n 1 marks)" '^data type=0x10000 (ab){1024} \[truncated from 32768 bytes\]$'
}

test_mark_from_both_the_pmu_and_the_tracepoint_prints_once()
{
	"${quick_record[@]}" -R -e "$tracepoint" -e "$buffered" -o - -- "$marker" kinds >perf.data
	assert_eq "$(decoded perf.data)" "$each_kind"
}

test_trace_cmd_shows_the_text()
{
	trace-cmd start -e perfmark:mark
	defer trace-cmd stop
	defer sh -c 'echo 0 >/sys/kernel/tracing/events/perfmark/enable'
	echo 'hello ftrace' >/dev/perfmark
	assert_contains "$(trace-cmd show)" 'hello ftrace'
}

run_tests
