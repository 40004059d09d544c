#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Triggers in a real kernel: kfunc:, and windows in recordings.

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

record=(perfmark record --no-buildid --no-buildid-cache --no-bpf-event --call-graph none -m 1M)
routine=kfunc:__x64_sys_getppid

# calls NAME: how many spans of that name perfmark report finds.
calls()
{
	[[ -e report.json ]] || perfmark report --format json >report.json
	grep -F "\"span\":\"$1\"" report.json | grep -oP '"calls":\K\d+'
}

fault_samples()
{
	perfmark info -i "$1" --format json | grep -oP '"page-faults[^}]*"samples":\K\d+'
}

has_no_kprobes()
{
	mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
	[[ -e /sys/kernel/debug/kprobes/list ]] || fail "the kernel does not list its kprobes"
	[[ -e /sys/kernel/tracing/kprobe_events ]] || fail "tracefs has no kprobe_events"
	! grep -qE 'getppid|perfmark_[0-9]' /sys/kernel/debug/kprobes/list /sys/kernel/tracing/dynamic_events
}

test_kernel_routine_matches_the_calls_of_the_watched_tasks_only()
{
	nice "$unaware" getppid 1000000000 &
	faults --during $routine -- "$unaware" getppid 37
	assert_eq "$(windows)" 37:0
	has_no_kprobes
}

test_kernel_routine_reads_the_counters_in_each_thread()
{
	faults --start func:copy_rows --stop $routine -- "$unaware" threads
	assert_eq "$(windows)" 4:100
}

test_kernel_routine_errors_say_what_to_do()
{
	run perfmark stat --during kfunc:vfs_raed -- true
	assert_status 1
	assert_contains "$err" "the kernel has no such routine; did you mean vfs_read"
	run as_user perfmark stat --during $routine -- true
	assert_status 1
	assert_contains "$err" "needs privilege: run perfmark with sudo"
}

test_ordinary_user_records_windows_as_spans()
{
	run as_user "${record[@]}" --during func:copy_rows --during syscall:getppid \
		--start func:run_threads --stop syscall:exit_group -- "$unaware_static" threads
	assert_status 0
	assert_eq "$(calls func:copy_rows) $(calls syscall:getppid) $(calls func:run_threads)" "4 4 1"
}

test_filter_keeps_exactly_the_samples_of_a_window()
{
	start_listeners
	start="lib:connect(port == $first)"
	"${record[@]}" --sample page-faults/period=1/u --during func:run_client --start "$start" \
		--stop 'lib:close(fd == start.fd)' -- "$unaware" client plain "$first" "$second"
	assert_eq "$(calls func:run_client) $(calls "$start")" "1 1"
	perfmark filter -o window.data --span "$start"
	assert_eq "$(fault_samples window.data)" 30
}

test_span_gates_a_recording()
{
	"${record[@]}" --sample page-faults/period=1/u --during span:solve --skip 1 \
		-- "$PERFMARK_PROGS/phases"
	assert_between "$(fault_samples perf.data)" 30 31
	assert_eq "$(calls span:solve) $(calls solve)" "1 2"
}

test_running_process_is_recorded()
{
	start_server
	"${record[@]}" -p "$server" --during func:copy_rows --during $routine -- \
		sh -c 'echo >&7; read -r _ <&8'
	assert_eq "$(calls func:copy_rows) $(calls $routine)" "4 5"
	is_untraced "$server"
	has_no_kprobes
	stop_server
}

test_probes_give_usdt_arguments_and_keep_threads_in_order()
{
	check_orders env
	check_relay env
	has_no_kprobes
}

test_kernel_routine_is_recorded_like_any_trigger()
{
	record_windows env --start kfunc:do_sys_openat2 --arg 'at=int(arg0)' --stop $routine \
		--skip 1 -- sh -c "exec $unaware getppid 1"
	assert_eq "$(arguments)" 'at=-100'
}

test_stream_gets_its_windows_through_the_module()
{
	"${record[@]}" -o - --during func:copy_rows -- "$unaware_static" threads | cat >perf.data
	assert_eq "$(calls func:copy_rows)" 4
}

test_recorded_routine_that_never_fired_says_so()
{
	run "${record[@]}" --during $routine -- "$unaware_static" getppid 0
	assert_status 1
	assert_contains "$err" "$routine never fired"
}

test_no_kprobe_is_left_when_perfmark_is_killed()
{
	start_server "${record[@]}" --during $routine --
	kill -KILL "$server"
	ask_server
	stop_server
	wait_for has_no_kprobes
}

run_tests
