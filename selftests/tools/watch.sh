#!/bin/bash
# SPDX-License-Identifier: MIT

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
. "$(dirname "$0")/../lib/marks.sh"

test_command_is_watched_without_perf_and_keeps_its_exit_status()
{
	local path

	for path in '' --direct; do
		run as_user env PATH=/nonexistent "$(command -v perfmark)" watch $path -- \
			/bin/sh -c "$marker kinds; $marker family; exit 7"
		assert_status 7
		assert_eq "$(meanings <<<"$out")" "$each_kind"$'\ntext main\ntext thread\ntext child'
		assert_match "$out" '^[0-9]+\.[0-9]{9} marker [0-9]+/[0-9]+ text'
		assert_eq "$err" ''
	done
}

test_command_that_cannot_run_gives_the_shells_status()
{
	run perfmark watch -- ./absent
	assert_status 127
	assert_contains "$err" 'cannot run ./absent'
}

# ping_arrives: has the program mark once more, and looks for any such mark.
ping_arrives()
{
	echo ping >&3
	read -r <&4
	grep -q ping marks
}

test_running_process_shows_its_marks_while_it_sleeps_and_ends_the_watch()
{
	local watcher

	mkfifo -m 666 in out
	as_user sh -c "echo \$\$ >pid; exec $marker echo <in >out" &
	exec 3>in 4<out
	: >marks
	ping_arrives || true
	as_user perfmark watch --format json -p "$(<pid)" >marks 3>&- &
	watcher=$!
	wait_for ping_arrives
	echo last >&3
	wait_for grep -q '"comm":"marker".*"text":"last"' marks
	exec 3>&-
	wait $watcher
}

mark_arrives()
{
	echo anyone >/dev/perfmark
	grep -q 'text anyone' marks
}

test_root_watches_the_machine_until_interrupted()
{
	perfmark watch -a >marks &
	wait_for mark_arrives
	as_user "$marker" family
	kill -INT $!
	wait $!
	assert_eq "$(tail -n 3 marks | meanings | xargs)" 'text main text thread text child'
}

test_ordinary_user_is_told_what_may_not_be_watched()
{
	run as_user perfmark watch -a
	assert_status 1
	assert_contains "$err" 'needs root'
	run as_user perfmark watch -p $$
	assert_status 1
	assert_contains "$err" "not allowed to watch process $$"
	run perfmark watch -p 2147483647
	assert_contains "$err" 'no process'
}

test_marks_that_overflow_the_ring_are_counted()
{
	# shellcheck disable=SC2016 # for the inner shell
	as_user prlimit --memlock=0 perfmark watch --direct -- \
		sh -c 'kill -STOP $PPID; "$0" flood 10000; kill -CONT $PPID' "$marker" >marks 2>err
	[[ $(<err) =~ ([0-9]+)\ marks\ lost ]] || fail "no loss in '$(<err)'"
	assert_eq $(($(wc -l <marks) + BASH_REMATCH[1])) 10000
}

test_closed_pipe_ends_the_watch_quietly_and_the_command_runs_on()
{
	perfmark watch -- sh -c "$marker count 1 5000; : >finished" 2>err | head -n 1 >first
	assert_eq "$(meanings <first)" 'text 0 0'
	assert_eq "$(<err)" ''
	[[ -e finished ]]
}

run_tests
