#!/bin/bash
# SPDX-License-Identifier: MIT
#
# syscall: and lib: triggers in perfmark stat.
# shellcheck disable=SC2016 # the scripts in single quotes are for an inner shell

# shellcheck source=selftests/lib/triggers.sh
source "$(dirname "$0")/../lib/triggers.sh"

# connections KIND CONDITION COMMAND...
connections()
{
	faults --start "$1:connect($2)" --stop "$1:close(fd == start.fd)" -- "${@:3}" "$first" "$second"
}

test_only_the_matching_connection_is_counted()
{
	start_listeners
	for way in "syscall $unaware" "syscall $unaware_static" "lib $unaware"; do
		connections "${way%% *}" "host == 127.0.0.1 && port == $first" "${way#* }" client plain
		assert_eq "$(windows)" 1:30
		connections "${way%% *}" "port == $second" "${way#* }" client plain
		assert_eq "$(windows)" 1:60
	done
}

test_overlapping_windows_pair_up()
{
	start_listeners
	for kind in syscall lib; do
		connections $kind "host == 127.0.0.0/8" "$unaware" client plain
		assert_eq "$(windows)" 2:90
	done
}

test_nonblocking_mapped_and_duplicated_sockets_match_as_expected()
{
	start_listeners
	for kind in syscall lib; do
		for how in nonblocking mapped duplicated; do
			connections $kind "host == 127.0.0.1 && port == $first" "$unaware" client $how
			assert_eq "$how $(windows)" "$how 1:30"
		done
	done
}

test_descriptor_has_the_fields_of_its_peer_or_file()
{
	start_listeners
	touch a.db b.log
	for kind in syscall lib; do
		faults --during "$kind:close(port == $second)" -- "$unaware" client plain "$first" "$second"
		assert_eq "$(windows)" 1:0
		faults --during "$kind:write(path == '$PWD/*.db')" -- "$unaware" files a.db b.log a.db
		assert_eq "$(windows)" 2:0
	done
}

test_start_can_wait_for_its_result()
{
	touch a.db b.log
	for call in syscall:openat lib:open; do
		faults --start "$call(path ~ *.db)" --stop "${call%:*}:close(fd == start.fd)" \
			--during "$call(ret == -ENOENT && path == *.db)" \
			-- "$unaware" files a.db absent.db b.log a.db
		assert_eq "$(windows)" "2:20 1:0"
	done
}

test_lib_keeps_errno_and_an_existing_preload_across_fork_and_exec()
{
	touch file
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
	LD_PRELOAD=libz.so.1 faults --during 'lib:open(path == "file" || path == "absent")' -- sh -c \
		'"$0" files file absent; grep -c -m 1 libz /proc/$$/maps; exec "$0" files file' "$unaware"
	assert_eq "$out" $'EDOM\nENOENT\n1\nEDOM'
	assert_match "$(windows)" '^3:'
}

test_lib_needs_no_privilege()
{
	((paranoid <= 2)) || skip "perf_event_paranoid is $paranoid"
	run as_user perfmark stat --format json -o counts.json -e page-faults:u \
		--during 'lib:fsync(fd == -1)' -- "$unaware" fsync 5
	assert_eq "$status $(windows)" "0 5:0"
}

test_lib_warns_of_a_static_program()
{
	stat_json -e page-faults --during lib:fsync -- "$unaware_static" fsync 1
	assert_status 1
	assert_contains "$err" "is linked statically, so lib: cannot fire in it; use syscall:"
	assert_contains "$err" "lib:fsync never fired"
}

test_a_directory_on_the_path_is_not_taken_for_the_command()
{
	mkdir "${unaware_static##*/}"
	PATH=$PWD:${unaware_static%/*}:$PATH \
		stat_json -e page-faults --during lib:fsync -- "${unaware_static##*/}" fsync 1
	assert_contains "$err" "is linked statically"
}

test_go_program_fires_syscall_and_survives_func()
{
	start_listeners
	GOCACHE=$PWD/cache HOME=$PWD go build -o client "$PERFMARK_SRC/selftests/progs/unaware.go"
	connections syscall "port == $second" ./client
	assert_match "$(windows)" '^1:'
	faults --start func:main.dial --stop func:main.hangUp --scope process -- ./client "$first"
	assert_match "$(windows)" '^1:'
	stat_json -e page-faults --during lib:connect --during func:main.dial -- ./client "$first"
	assert_status 1
	assert_eq "$out" finished
	assert_contains "$err" "is a Go program, which makes its own system calls, so lib: cannot fire"
	assert_contains "$err" "func:main.dial is in a Go program"
}

test_many_processes_fit_into_few_descriptors()
{
	ulimit -n 128
	faults --during lib:fsync -- sh -c 'for i in $(seq 200); do "$0" fsync 1; done' "$unaware"
	assert_eq "$(windows)" 200:0
}

test_seccomp_spares_the_calls_that_are_not_named()
{
	faults --seccomp --during syscall:getppid -- "$unaware" getppid 37
	assert_eq "$(windows) $err" '37:0 '
	stat_json -e page-faults:u --seccomp --during syscall:brk -- time -f %w "$unaware" getppid 1000
	assert_between "${err##*$'\n'}" 0 100
	faults --during syscall:getppid -- "$unaware" getppid 37
	assert_eq "$(windows)" 37:0
	assert_contains "$err" 'every system call stops its thread twice; with --seccomp'
}

test_named_calls_still_work_when_perfmark_is_killed()
{
	need_counters
	start_server perfmark stat -o /dev/null -e page-faults --during=syscall:{getppid,read} \
		--seccomp --during func:tick --
	program=$(pgrep -P "$server" -x unaware)
	keeper=$(tracers "$program")
	kill -KILL "$server"
	ask_server
	ask_server
	stop_server
	wait_for has_ended "$keeper"
}

test_preloaded_program_runs_on_when_perfmark_is_killed()
{
	need_counters
	run perfmark stat -e page-faults --during lib:open -- sh -c \
		'kill -KILL $PPID; "$0" files absent >result; mv result done' "$unaware"
	wait_for test -e "done"
	assert_eq "$(<"done")" ENOENT
}

test_command_that_cannot_run_says_so()
{
	stat_json -e page-faults --seccomp --during syscall:execve -- ./absent
	assert_status 127
	assert_eq "$err" "perfmark stat: cannot run ./absent: No such file or directory"
}

test_mistake_is_shown_with_a_caret()
{
	run perfmark stat --during 'syscall:connect(path == "é" && prot == 80)' -- true
	assert_status 2
	assert_contains "$err" "did you mean port?
  syscall:connect(path == \"é\" && prot == 80)
                                 ^"
	run perfmark stat --during syscall:conect -- true
	assert_contains "$err" $'did you mean connect?\n  syscall:conect\n          ^'
	run perfmark stat --during lib:conect -- true
	assert_contains "$err" 'did you mean connect?'
}

test_wrong_combinations_are_usage_errors()
{
	while IFS='|' read -r options message; do
		# shellcheck disable=SC2086 # a list of words
		run perfmark $options -- true
		assert_status 2
		assert_contains "$err" "$message"
	done <<-END
		stat --start func:a|followed by its --stop
		stat --stop func:a|followed by its --stop
		stat --during func:a --during func:a|two windows would be named
		stat --scope process|--scope needs
		stat --during lib:read -p 1|a running process lacks
		stat --during lib:read --during syscall:read|would see the calls
		stat --during kfunc:a --scope process|excludes --scope process
		record --during syscall:read(ret>0)|must know at its entry
		record --skip 1|--skip needs
	END
}

run_tests
