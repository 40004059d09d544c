#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The promises that hold with the module and without it. In a guest, as
# tools/transports.sh, the marks go through the module, and here through shared memory.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

lives=$PERFMARK_PROGS/lives
transport=(--no-module)
[[ ! ${PERFMARK_KERNEL:-} ]] || transport=()

watch()
{
	perfmark watch "${transport[@]}" "$@"
}

# The marks in $out and those that $err says were lost.
accounted()
{
	[[ $err =~ ([0-9]+)\ marks?\ lost ]] || true
	echo $(($(matching -c . <<<"$out") + ${BASH_REMATCH[1]:-0}))
}

test_each_kind_of_mark_arrives()
{
	assert_eq "$(watch -- "$marker" kinds | meanings)" "$each_kind"
}

test_payloads_up_to_the_largest_arrive_whole()
{
	assert_eq "$(watch -- "$marker" sizes | awk '{ print length($6) / 2 }' | xargs)" \
		'0 1 32767 32768'
}

test_threads_marks_are_all_there_and_in_time_order()
{
	watch -- "$marker" count 4 2000 >marks
	assert_counted marks 4 2000
	assert_eq "$(watch -- "$marker" relay 3 300 | awk '$5 == NR - 1' | wc -l)" 300
}

# Of the marks of "stamped clock": how many, and how many lie outside their two readings.
misplaced()
{
	jq -r '"\(.raw_ns) \(.value)"' | awk '$1 < $2 - 100 || last > $2 + 100 { wrong++ }
		{ last = $1 } END { print NR, wrong + 0 }'
}

test_a_marks_time_is_the_raw_clocks_within_100_ns()
{
	local sources=/sys/devices/system/clocksource/clocksource0 source

	assert_eq "$(watch --format json -- "$PERFMARK_PROGS/stamped" clock 2000 | misplaced)" '2000 0'
	[[ ${PERFMARK_KERNEL:-} ]] || return 0
	source=$(<$sources/current_clocksource)
	defer sh -c "echo $source >$sources/current_clocksource"
	for source in acpi_pm "$source"; do
		assert_eq "$(watch --format json -- "$PERFMARK_PROGS/stamped" clock 600 "$source" |
			misplaced)" '600 0'
	done
}

test_no_mark_comes_before_one_that_its_thread_has_seen()
{
	assert_eq "$(watch -- "$PERFMARK_PROGS/stamped" chase 10000 | awk -F '[ =]' '
		$5 == "made" { made = $6 } $5 == "seen" && $6 > made { early++ }
		END { print NR, early + 0 }')" '20000 0'
}

test_threads_children_and_exec_are_followed_under_their_own_ids()
{
	assert_eq "$(watch -- "$lives" family | awk '$3 == $6 { print $5 }' | xargs)" \
		'main thread fork clone clean exec'
}

test_marks_survive_a_crash_and_sigkill()
{
	local signal

	ulimit -c 0
	for signal in 9 11; do
		run watch -- "$lives" die $signal
		assert_status $((128 + signal))
		assert_eq "$(wc -l <<<"$out") ${out##* }" '3000 last=2999'
	done
}

test_marks_of_signal_handlers_arrive_in_their_order()
{
	run watch -- "$lives" interrupted
	assert_eq "$(awk -F '[ =]' '$6 == seen[$5]++' <<<"$out" | wc -l)" "$err"
}

test_a_sandboxed_program_lives_and_its_marks_are_accounted_for()
{
	run watch -- "$lives" sandboxed
	assert_status 0
	assert_eq "$(accounted)" 12000
}

test_a_plugins_spans_nest_and_it_leaks_no_mapping()
{
	assert_eq "$(watch -- "$lives" host "$PERFMARK_PROGS/plugin" | meanings | paste - - - - |
		uniq -c | xargs)" '20 begin request begin plugin end end'
}

test_a_container_has_the_recorders_ids_and_times()
{
	unshare --user true || skip 'user namespaces are not allowed'
	run watch --format json -- "$lives" contained
	assert_status 0
	assert_match "$(sed -n 2p <<<"$out")" "\"pid\":$err,\"tid\":$err,"
	assert_between $(($(json_number "$(sed -n 3p <<<"$out")" time_ns) - \
		$(json_number "$(sed -n 2p <<<"$out")" time_ns))) 500000000 60000000000
	assert_contains "$(sed -n 4p <<<"$out")" outside
}

test_a_stopped_reader_never_blocks_the_program_and_the_losses_add_up()
{
	local watcher

	# This limit keeps the shared memory small, and so the marks that overflow it few.
	(ulimit -f 8192 && exec perfmark watch "${transport[@]}" -- \
		sh -c "kill -STOP \$PPID; $marker flood 400000; touch made") \
		> >(wc -l >count) 2>warnings &
	watcher=$!
	wait_for test -e made
	kill -CONT $watcher
	wait $watcher
	wait_for test -s count
	assert_match "$(<warnings)" '([0-9]+) marks lost'
	assert_eq $(($(<count) + BASH_REMATCH[1])) 400000
}

is_unheard()
{
	echo >&3 && read -r -u 4 && [[ $REPLY == 0 ]]
}

test_the_program_outlives_its_recorder_and_stops_marking()
{
	mkfifo in answers
	perfmark watch "${transport[@]}" -- sh -c "exec $lives obey <in >answers" >/dev/null &
	exec 3>in 4<answers
	echo >&3 && read -r -u 4
	assert_eq "$REPLY" 1
	kill -KILL $!
	wait_for is_unheard
}

test_switched_off_a_program_makes_no_mark()
{
	assert_eq "$(watch -- env PERFMARK=off "$marker" kinds)" ''
}

run_tests
