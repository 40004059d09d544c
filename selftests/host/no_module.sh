#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Recording without the module, as an ordinary user on this machine.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

need_perf()
{
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'perf events are not allowed'
}

# The checkout may lie where the ordinary user cannot go.
bring()
{
	cp "$PERFMARK_BUILD/bin/perfmark" "$PERFMARK_SRC"/build/lib/libperfmark.so.1 "$@" .
	export LD_LIBRARY_PATH=$PWD
}

record()
{
	as_user ./perfmark record --no-module "$@"
}

without_perf()
{
	PATH=/nowhere "$PERFMARK_BUILD/bin/perfmark" record --no-module "$@"
}

test_the_profile_of_a_servers_slowest_requests_names_the_cause()
{
	need_perf
	make -s -C "$PERFMARK_SRC" VARIANT= build/examples/server
	bring "$PERFMARK_SRC/build/examples/server"
	run record --sleep -- ./server
	assert_match "$err" ' 100140 marks, [1-9][0-9]* samples, [1-9][0-9]* sleeps .*, 0 lost'
	assert_match "$(as_user ./perfmark report)" 'request +10000 .* ms'
	# On a busy machine, those that waited for a CPU are slower still.
	assert_contains "$(as_user ./perfmark export --format folded --span request --slowest 200)" \
		rebuild_index

	as_user ./perfmark filter --span request --slowest 20 -o slow.data
	assert_match "$(perfmark report -i slow.data)" 'request +20 '
	assert_eq "$(perfmark export --format chrome | grep -c '"name":"compaction"')" 10
	assert_eq "$(as_user perf script -F period,event | awk '/perfmark_marks/ && $1 > 1 { n += $1 }
		END { print (n > 100000 && n <= 100140) }')" 1
	assert_eq "$(ls perf.data*)" perf.data
}

test_perfs_options_for_samples_leave_the_marks_whole()
{
	local options

	need_perf
	bring "$marker"
	for options in '--call-graph dwarf' '--sample none' '-z' '-d -W --sample-cpu' \
		'--call-graph none -e page-faults' '--per-thread'; do
		# shellcheck disable=SC2086 # words
		record $options -- ./marker kinds
		assert_eq "$(decoded perf.data)" "$each_kind"
		run as_user perf script -F event
		assert_status 0
		assert_contains "$out" perfmark_marks
	done
}

# counts_of SPAN: "CALLS COUNT EXACT", from the report.
counts_of()
{
	perfmark report --format json | jq -r --arg span "$1" \
		'select(.span == $span) | "\(.calls) \(.counts["page-faults"]) \(.counts_are_exact)"'
}

test_each_span_gets_its_own_counts_in_later_threads_and_children()
{
	need_perf
	bring "$PERFMARK_PROGS/service"
	record --counters page-faults,task-clock -- sh -c './service loads 3 20; ./service loads 1 5'
	assert_eq "$(counts_of load)" '65 1250 true'
	assert_between "$(counts_of round | cut -d ' ' -f 2)" 1250 1400
	assert_match "$(perfmark report)" 'page-faults +task-clock'
	perfmark filter --span load --where 'count:page-faults=20' -o some.data
	mv some.data perf.data
	assert_eq "$(counts_of load)" '20 400 true'
}

test_a_fibers_span_never_gets_the_counts_of_another()
{
	local kind

	need_perf
	for kind in 'fibers 20' 'scoped-fibers 20' 'coroutines 20' scoped-jumps 'deep 10'; do
		# shellcheck disable=SC2086 # words
		perfmark record --no-module --counters page-faults -- "$PERFMARK_PROGS/switcher" $kind
		perfmark decode --format json >>marks.json
	done
	# A count is followed by the end of the span that it describes.
	assert_eq "$(jq -s '. as $all | [keys[] | select($all[.].name == "count:page-faults") |
		[$all[.].id, "end"] == [$all[. + 1].id, $all[. + 1].kind]] | unique[]' marks.json)" true
}

test_counters_that_cannot_be_had_are_refused_before_the_command_runs()
{
	run perfmark record --no-module --counters page-faults -p $$
	assert_status 2
	assert_contains "$err" '--counters needs a command'
	run perfmark record --no-module --counters no-such-event -- touch ran
	assert_contains "$err" no-such-event
	assert_eq "$(ls)" ''
}

test_a_stream_gets_the_marks_with_and_without_perf()
{
	assert_eq "$(without_perf -o - -- "$marker" kinds | decoded -)" "$each_kind"
	need_perf
	assert_eq "$(perfmark record --no-module -o - -- "$marker" kinds | decoded -)" "$each_kind"
}

test_without_perf_one_line_says_so_and_the_marks_are_reported_and_exported()
{
	run without_perf -- "$marker" kinds
	assert_status 0
	assert_eq "$(head -n 1 <<<"$err")" \
		'perfmark record: marks only, without stacks: there is no perf on the PATH; for those:  sudo apt install linux-perf'
	assert_match "$(tail -n +2 <<<"$err")" '^perfmark record: 14 marks, 0 samples, 0 lost;[^'$'\n'']*$'
	assert_eq "$(decoded perf.data)" "$each_kind"
	assert_eq "$(perfmark decode | cut -d ' ' -f 2 | sort -u)" marker
	assert_match "$(perfmark report)" 'outer +2 '
	assert_contains "$(perfmark export --format chrome)" '"name":"outer"'
	assert_match "$(perf script -F period 2>&1 | xargs)" '^[0-9 ]+$'
}

test_where_perf_events_are_forbidden_the_marks_are_recorded()
{
	run "$PERFMARK_PROGS/refuse" perf_event_open 1 perfmark record -- "$marker" kinds
	assert_status 0
	assert_contains "$err" 'marks only, without stacks: perf events are refused here'
	assert_eq "$(decoded perf.data)" "$each_kind"
}

test_the_recorders_clock_readings_give_wall_clock_times()
{
	local before after

	before=$(date +%s%N)
	without_perf -- "$marker" family
	after=$(date +%s%N)
	assert_between "$(json_number "$(perfmark decode --clock real --format json)" time_ns)" \
		"$before" "$after"
	before=$(date +%s%N)
	run perfmark watch --no-module --clock real --format json -- "$marker" family
	assert_between "$(json_number "$out" time_ns)" "$before" "$(date +%s%N)"
}

has_marks()
{
	[[ $(perfmark info 2>&1) =~ marks\ +$1$'\n' && $(ls perf.data*) == perf.data ]]
}

test_a_killed_perfmark_leaves_a_finished_file_with_the_marks()
{
	need_perf
	mkfifo in answers
	perfmark record --no-module -- sh -c "exec $PERFMARK_PROGS/lives obey <in >answers" &
	exec 3>in 4<answers
	echo >&3 && read -r -u 4
	kill -KILL $!
	wait_for has_marks 4000
	assert_lacks "$(perfmark info 2>&1)" 'cut off'
	echo >&3 && read -r -u 4
	assert_eq "$REPLY" 0
}

test_a_daemon_holds_the_recording()
{
	run without_perf -- /bin/sh -c "$PERFMARK_PROGS/lives linger &"
	assert_contains "$err" ' 2 marks, '
}

test_a_file_that_cannot_grow_ends_the_recording_and_not_the_command()
{
	run bash -c 'ulimit -f 8192; PATH=/nowhere exec "$@"' - "$PERFMARK_BUILD/bin/perfmark" \
		record --no-module -- /bin/sh -c \
		"for i in 1 2 3 4 5 6 7 8 9 10; do $marker count 1 60000; /bin/sleep 0.1; done; : >made"
	assert_status 1
	assert_contains "$err" 'cannot write the marks: File too large'
	test -e made
	assert_match "$(perfmark info 2>&1)" 'marks +[1-9][0-9]{5}'
	assert_lacks "$(perfmark info 2>&1)" 'cut off'
}

test_what_needs_the_module_says_so()
{
	local options

	for options in 'record -a' "record -p $$" 'record --direct' 'record --trace-marker' \
		'record --during span:main' 'record -e perfmark/mark/' 'record -D 10' \
		'record -k realtime' 'record --dry-run' 'watch -a' "watch -p $$" 'watch --direct' \
		'watch --clock sched'; do
		# shellcheck disable=SC2086 # words
		run perfmark $options --no-module -- touch ran
		assert_status 1
		assert_contains "$err" ' needs the module'
	done
	assert_eq "$(ls)" ''
}

test_another_user_cannot_open_the_memory_and_a_setuid_program_ignores_it()
{
	((EUID == 0)) || skip 'it takes two users'
	# shellcheck disable=SC2016 # for the command's shell
	run perfmark watch --no-module -- bash -c 'stat -L -c %a /proc/self/fd/100; exec 100>&-
		as_user cat /proc/$PPID/fd/100'
	assert_eq "$out" 600
	assert_contains "$err" 'Permission denied'

	install -o nobody -m 4755 "$marker" setuid
	[[ $(findmnt -n -o OPTIONS -T .) != *nosuid* ]] || skip 'the file system is nosuid'
	assert_eq "$(perfmark watch --no-module -- ./setuid kinds)" ''
	chmod 755 setuid
	assert_eq "$(perfmark watch --no-module -- ./setuid kinds | wc -l)" 14
}

run_tests
