#!/bin/bash
# SPDX-License-Identifier: MIT
#
# perfmark stat on a command.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "$0")/../lib/counting.sh"

test_a_span_counts_exactly_its_300_faults()
{
	stat_json -e page-faults -- "$counted" region
	assert_status 0
	assert_eq "$(spans .event,.value,.calls,.status,.running_pct)" \
		region:page-faults:300:1:counted:100
	assert_between "$(whole .value)" 4300 4500
	assert_eq "$(whole .from,.calls)" start:1
}

test_one_of_eight_yielding_threads_counts_only_its_own()
{
	stat_json -e page-faults -- "$counted" threads 3
	assert_eq "$(spans .value,.calls)" turns:300:1
}

test_eight_threads_in_one_span_have_their_own_counts()
{
	stat_json -e page-faults -- "$counted" threads
	assert_eq "$(spans .value,.calls,.tid)" turns:3600:8:null
	stat_json -e page-faults --per-thread -- "$counted" threads
	assert_eq "$(jq -sc 'map(select(.span).value) | sort' counts.json)" \
		'[100,200,300,400,500,600,700,800]'
	assert_eq "$(jq -s 'map(select(.span).tid) | unique | length' counts.json)" 8
}

test_nested_spans_have_calls_total_self_and_mean()
{
	stat_json -e page-faults -- "$counted" nested
	assert_eq "$(spans .calls,.value,.self,.mean)" \
		'outer:1:630:30:630 inner:3:600:600:200 empty:1:0:0:0'
}

test_new_names_cost_the_span_around_them_no_fault()
{
	stat_json -e page-faults -- "$counted" names
	assert_eq "$(jq -sc 'map(select(.span).value) | [length, add]' counts.json)" '[1001,0]'
}

test_a_recursion_is_in_the_total_once()
{
	stat_json -e page-faults -- "$counted" recursion 20
	assert_eq "$(spans .calls,.value,.self)" 'level:20:20:20 after:1:7:7'
}

test_spans_beyond_the_depth_are_reported_and_shift_nothing()
{
	stat_json -e page-faults -- "$counted" recursion 300
	assert_eq "$(spans .calls,.value,.lost_spans)" 'level:256:300:44 after:1:7:44'
	assert_contains "$err" '44 spans were not counted, because they were nested more than 256'
}

test_fork_inside_a_span_leaves_the_parent_intact()
{
	stat_json -e page-faults --span child --span after --span before -- "$counted" forks
	assert_eq "$(spans .calls,.value)" 'before:2:5 child:1:50 after:1:300'
	stat_json -e page-faults --span around -- "$counted" forks
	assert_eq "$(spans .calls)" around:1
	# fork() has faults of its own, but none of the child's thousand is here.
	assert_between "$(spans .self | cut -d: -f2)" 1 60
}

test_the_nth_call_can_be_chosen()
{
	stat_json -e page-faults --span inner --skip 2 -- "$counted" nested
	assert_eq "$(spans .calls,.value)" inner:1:300
	stat_json -e page-faults --span inner --skip 1 --count 1 -- "$counted" nested
	assert_eq "$(spans .calls,.value)" inner:1:200
	stat_json -e page-faults --span inner --skip 3 -- "$counted" nested
	assert_status 1
	assert_contains "$err" "'inner' ran no more often than --skip leaves out"
}

test_counts_survive_every_way_of_ending()
{
	local expected='done:300:counted:0 open:null:not counted:1'

	stat_json -e page-faults -- "$counted" ends _exit
	assert_eq "$(spans .value,.status,.unfinished)" "$expected"
	stat_json -e page-faults -- "$counted" ends kill
	assert_status 137
	assert_eq "$(spans .value,.status,.unfinished)" "$expected"
	stat_json -e page-faults -- "$counted" ends exec "$counted" region
	assert_eq "$(spans .value,.status,.unfinished)" "$expected region:300:counted:0"
}

test_spans_count_behind_a_parent_that_closes_descriptors()
{
	# shellcheck disable=SC2016 # for the inner shell
	stat_json -e page-faults -- bash -c 'exec 100>own; "$0" region' "$counted"
	assert_eq "$(spans .value)" region:300
	assert_eq "$(wc -c <own)" 0
}

test_a_daemons_descriptors_are_not_touched()
{
	stat_json -e page-faults,task-clock -- "$counted" daemon
	assert_status 0
	assert_match "$(spans .value)" '^cut:null cut:null resumed:300 resumed:[1-9][0-9]*$'
}

test_each_span_of_a_signal_handler_is_counted_or_reported()
{
	stat_json -e page-faults -- "$counted" signals
	assert_status 0
	assert_eq "$(jq -rs '[(.[] | select(.span == "loop").calls),
		.[0].lost_spans + (map(select(.span == "handler").calls) | add // 0)] | join(" ")' \
		counts.json)" "$out"
}

test_the_command_outlives_the_observer()
{
	local line observer

	need_counters
	mkfifo in out
	perfmark stat -e page-faults -- "$counted" waits <in >out &
	observer=$!
	exec 5>in 6<out
	read -r line <&6
	kill -KILL $observer
	wait $observer || true
	exec 5>&-
	assert_eq "$line $(cat <&6)" 'ready survived'
}

test_600_threads_under_a_low_limit_get_a_clear_message()
{
	ulimit -n 1024
	stat_json -e page-faults -- "$counted" crowd 600
	assert_status 0
	assert_eq "$(spans .calls)" crowd:600
	stat_json -e page-faults,task-clock -- "$counted" crowd 600
	assert_status 1
	assert_contains "$err" "raise 'ulimit -n'"
	assert_eq "$(jq -s '.[-1] | .calls + .lost_spans' counts.json)" 600
}

test_from_main_leaves_out_the_constructors()
{
	stat_json -e page-faults -- "$counted" prologue
	assert_between "$(whole .value)" 6260 7000
	stat_json -e page-faults --from main -- "$counted" prologue
	assert_status 0
	assert_between "$(whole .value)" 630 700
	assert_eq "$(whole .from)" main
}

test_from_main_needs_no_symbols()
{
	stat_json -e page-faults --from main -- true
	assert_status 0
	assert_between "$(whole .value)" 0 10
	stat_json -e page-faults --from exec -- true
	assert_between "$(whole .value)" 30 200
	assert_eq "$(whole .from)" exec
}

test_repeats_give_mean_and_spread()
{
	stat_json -e page-faults -r 3 -- "$counted" grows runs
	assert_eq "$(spans .runs,.calls,.value,.stddev,.min,.max)" grows:3:1:200:100:100:300
	run perfmark stat -e page-faults -r 2 -- "$counted" grows runs
	assert_match "$out" 'the mean of 2 runs:.*grows .* 450  \+-15.713%'
}

test_a_failing_command_ends_the_repeats_with_its_status()
{
	stat_json -e page-faults -r 5 -- sh -c 'exit 7'
	assert_status 7
	assert_eq "$(whole .runs)" 1
	assert_contains "$err" 'stopped after run 1 of 5'
	stat_json -- ./absent
	assert_status 127
	assert_contains "$err" 'cannot run ./absent: No such file'
}

test_the_table_says_from_where_and_in_which_mode()
{
	need_counters
	cp "$counted" .
	run perfmark stat -e page-faults:u --span inner -- ./counted nested
	assert_eq "$(sed 3d <<<"$out")" "\
Counts for ./counted nested, from its first instruction:
SPAN     EVENT          MODE  CALLS  TOTAL  SELF  MEAN
inner    page-faults:u  user      3    600   600   200"
}

test_names_stay_text_in_every_format()
{
	local name=$'=a"b,\\\n\e[0m\xff\xc3\xa9'

	stat_json -e page-faults -- "$counted" named "$name"
	assert_eq "$(jq -r 'select(.span).span' counts.json)" $'=a"b,\\\n\e[0m\xef\xbf\xbd\xc3\xa9'
	run perfmark stat -e page-faults -- "$counted" named "$name"
	assert_contains "$out" $'\n=a"b,\\\\x0a\\x1b[0m\\xff\xc3\xa9  page-faults'
	run perfmark stat -e page-faults --format csv -- "$counted" named "$name"
	assert_match "$out" '^span,event,value,calls,status,running_pct,'
	assert_contains "$out" $'\n"\'=a""b,\\\\x0a\\x1b[0m\\xff\xc3\xa9","page-faults",1,1,"counted",100,'
}

test_an_event_that_is_not_available_fails_and_is_never_0()
{
	stat_json -e page-faults,nowhere/event=1/,context-switches:u -- "$counted" region
	assert_status 1
	assert_eq "$(spans .value,.status)" \
		'region:300:counted region:null:not available region:null:not available'
	assert_contains "$err" "nowhere/event=1/ is not available: this machine has no PMU named"
	assert_contains "$err" 'context-switches:u is not available: it happens only in the kernel'
	stat_json -- true
	assert_status 0
}

test_spans_can_be_chosen_by_a_glob()
{
	stat_json -e page-faults --span '*er' -- "$counted" nested
	assert_status 0
	assert_eq "$(spans .calls)" 'outer:1 inner:3'
}

test_a_named_span_that_never_ran_fails()
{
	stat_json -e page-faults --span region --span absent -- "$counted" region
	assert_status 1
	assert_eq "$(spans .value,.calls,.status)" 'region:300:1:counted absent:null:0:not counted'
	assert_contains "$err" "the span 'absent' never ran"
}

test_a_command_that_scribbles_on_the_counts_cannot_crash_us()
{
	stat_json -e page-faults -- bash -c 'head -c 1M /dev/zero | tr "\0" "\100" >&100'
	assert_status 1
	assert_eq "$(whole .status)" counted
}

test_output_that_cannot_be_written_fails()
{
	need_counters
	run perfmark stat -o absent/file -- touch ran
	assert_status 1
	[[ ! -e ran ]] || fail "the command ran"
	run perfmark stat -o /dev/full -- true
	assert_status 1
	assert_contains "$err" 'cannot write to /dev/full: No space left'
}

test_wrong_usage_names_the_mistake()
{
	local arguments message

	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086 # a list of words
		run perfmark stat $arguments
		assert_status 2
		assert_contains "$err" "$message"
	done <<-'END'
		|give a command
		-e page-fault true|unknown event 'page-fault'
		-e cycles:z true|unknown modifier in 'cycles:z'
		-r 0 true|-r takes a whole number
		-p 1,x|-p takes a whole number
		-p 1 --span a|a running task's spans cannot be counted
		-r 2 --per-thread true|-r excludes --per-thread
		--ack a true|--ack needs --control
	END
}

test_children_with_an_environment_and_descriptors_of_their_own_have_their_spans()
{
	stat_json -e page-faults -- bash -c \
		"$counted region; env -i $counted region; env -i $counted region 100>&-"
	assert_eq "$(spans .calls,.value)" region:3:900
}

# Each name takes half a page of the ledger.
test_the_whole_leaves_out_the_faults_of_counting_spans()
{
	local bare

	stat_json -e page-faults --no-spans -- "$PERFMARK_PROGS/service" names 2000
	bare=$(whole .value)
	stat_json -e page-faults -- "$PERFMARK_PROGS/service" names 2000
	assert_between "$(whole .value)" $((bare - 10)) $((bare + 10))
}

run_tests
