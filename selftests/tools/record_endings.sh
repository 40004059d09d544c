#!/bin/bash
# SPDX-License-Identifier: MIT
#
# However a recording ends, it leaves a finished file and harms neither the
# command nor an earlier recording.
#
# test-kernels: 6.1 newest
# test-timeout: 600

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

service=$PERFMARK_PROGS/service
record=("${perfmark_record[@]}" --sample none)

# Starts a recorder in a process group of its own, as a shell's job. Its command marks
# "first", and "second" once there is a file "go".
start_job()
{
	rm -f pid
	setsid env --default-signal "${record[@]}" -- sh -c '
		echo first >/dev/perfmark; echo $$ >pid
		until [ -e go ]; do sleep 0.1; done
		echo second >/dev/perfmark; : >finished' 2>said &
	job=$!
	wait_for test -s pid
}

is_finished()
{
	[[ $(perfmark info --format json 2>&1) == *'"cut_off":false'* ]]
}

test_hangup_and_quit_leave_a_finished_file()
{
	local signal

	for signal in HUP QUIT; do
		start_job
		kill -"$signal" -- "-$job"
		run wait "$job"
		assert_status $((128 + $(kill -l "$signal")))
		assert_match "$(tail -n 1 said)" '^perfmark record: 1 mark, 0 samples, 0 lost'
		assert_eq "$(decoded perf.data)" 'text first'
	done
}

test_killed_perfmark_leaves_a_finished_file_and_the_command_runs_on()
{
	start_job
	kill -KILL "$job"
	wait_for is_finished
	assert_eq "$(decoded perf.data)" 'text first'
	: >go
	wait_for test -e finished
}

test_recording_goes_on_after_the_job_was_stopped()
{
	start_job
	kill -STOP -- "-$job"
	wait_for grep -q 'State:.T' "/proc/$(<pid)/status"
	sleep 0.5
	kill -CONT -- "-$job"
	: >go
	wait "$job"
	assert_eq "$(decoded perf.data | xargs)" 'text first text second'
}

test_full_disk_leaves_a_finished_file_whose_losses_add_up_and_the_command_runs_on()
{
	local info

	mkdir small
	mount -t tmpfs -o size=256k tmpfs small
	defer umount small
	run "${record[@]}" --direct -m 64K -o small/perf.data -- \
		sh -c "$marker flood 5000; : >finished"
	assert_status 1
	assert_contains "$err" 'No space left'
	[[ -e finished ]]
	info=$(perfmark info --format json -i small/perf.data)
	assert_contains "$info" '"damaged":0,"cut_off":false'
	assert_between "$(json_number "$info" marks)" 100 4999
	assert_contains "$err" "record: $(json_number "$info" marks) marks, 0 samples, lost"
	assert_eq "$(perf script -i small/perf.data -F event | wc -l)" "$(json_number "$info" samples)"
}

test_daemon_holds_record_watch_and_stat_and_other_descendants_do_not()
{
	local command="sleep 1000 >/dev/null 2>&1 & echo \$! >>sleepers; $service daemon 20 &"

	defer xargs -a sleepers kill
	run "${record[@]}" -- sh -c "$command"
	assert_status 0
	assert_contains "$err" 'going on while service'
	assert_contains "$err" '42 marks, 0 samples, 0 lost'
	run perfmark watch -- sh -c "$command"
	assert_contains "$err" 'going on while service'
	assert_eq "$(wc -l <<<"$out")" 42
	run perfmark stat -e page-faults --format json -- sh -c "$command"
	assert_contains "$err" 'going on while service'
	assert_match "$(grep '"span":"job"' <<<"$out")" '"calls":20,'
}

test_failures_and_inputs_leave_the_earlier_recordings()
{
	echo newer >perf.data
	echo older >perf.data.old
	: >not-executable
	run "${record[@]}" -- ./not-executable
	assert_status 126
	run "${record[@]}" -e no-such-event -- touch ran
	assert_status 1
	run "${record[@]}" -- cat perf.data
	assert_contains "$err" 'perf.data: that is the input'
	assert_eq "$(cat perf.data* | xargs) $(echo *)" 'newer older not-executable perf.data perf.data.old'
	ln -s perf.data link
	"${record[@]}" -o link -- "$marker" kinds
	assert_eq "$(decoded perf.data)" "$each_kind"
	assert_eq "$(<perf.data.old) $(readlink link)" 'newer perf.data'
}

test_fifo_and_standard_output_get_a_recording_without_the_commands_output()
{
	mkfifo fifo
	cat fifo >piped &
	"${record[@]}" -o fifo -- "$marker" kinds
	wait $!
	assert_eq "$(decoded piped)" "$each_kind"
	"${record[@]}" -o /dev/stdout -- sh -c "echo noise; $marker kinds" | tee piped | decoded - >marks
	assert_eq "$(<marks)" "$each_kind"
	perf script -i - -F event <piped | grep -c perfmark/mark
}

test_terminal_shows_time_and_size_and_perfs_delay_and_control_still_work()
{
	mkfifo control ack
	TERM=xterm script -qec "${record[*]} -D -1 --control fifo:control,ack -- sh -c '
		echo early >/dev/perfmark; echo enable >control; read -r _ <ack
		echo late >/dev/perfmark; sleep 2'" screen
	assert_match "$(<screen)" '\[recording: [0-9]+ s, [0-9.]+ MB\].*1 mark, 0 samples, 0 lost'
	assert_eq "$(decoded perf.data)" 'text late'
}

run_tests
