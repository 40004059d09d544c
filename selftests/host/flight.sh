#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Recordings that keep only slow spans, without the module.
# shellcheck disable=SC2119 # stacks needs no options

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/flight.sh
source "$(dirname "$0")/../lib/flight.sh"

record=(perfmark record --no-module --span request)

need_perf()
{
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'perf events are not allowed'
	export HOME=$PWD
}

test_stalls_are_kept_with_their_causes_and_the_totals_are_of_all_spans()
{
	need_perf
	"${record[@]}" --sleep --longer-than 50ms --around 1ms -- "$stalls" serve 20000 5 stall 80 \
		serve 20000 5 block 80 serve 20000 5 2>log
	assert_match "$(<log)" 'kept request of [0-9.]+ m?s at [0-9.]+ on worker '
	assert_match "$(<log)" ' of 60002 spans were slow; .* a sample of 500 others.* 0 lost'
	assert_eq "$(kept_stalls)" '20000 40001'
	assert_match "$(stacks)" 'main;.*request;rebuild_index'
	assert_match "$(stacks)" 'compact'
	assert_contains "$(perf script -F comm,ip,sym)" janitor

	assert_eq "$(figure request '"\(.calls) \(.cut_off)"') $(figure parse .calls)" '60002 0 60000'
	assert_between "$(figure request .p50_ns)" 1000 1000000
	assert_eq "$(figure request '[.histogram[].calls] | add' --span request)" 60002
	assert_between "$(perfmark decode | wc -l)" 3000 100000
	assert_eq "$(perfmark info --format json | jq -c '[.lost, .lost_is_exact]')" '[0,true]'
	# The pauses are neither losses nor sleeps.
	assert_lacks "$(perfmark export --format chrome)" lost
	assert_between "$(figure request '.slowest[] | select(.args.n == 40001).blocked_ns' \
		--span request --slowest 100)" 40000000 60000000000
}

test_no_command_takes_the_kept_spans_for_all()
{
	local command

	need_perf
	"${record[@]}" --longer-than 50ms --around 0 -- "$stalls" serve 20000 2 stall 60
	for command in report decode info 'export --format chrome' 'filter --slowest 1 -o one.data'; do
		# shellcheck disable=SC2086 # words
		run perfmark $command
		assert_status 0
		assert_match "$err" 'has only [0-9]+ slow spans? and a sample of 500 others, out of 20001'
	done
	assert_match "$(perfmark report)" '^SPAN +CALLS '
	assert_match "$(perfmark report --tree)" '^SPAN +KEPT '
	assert_match "$(perfmark report -i one.data)" '^SPAN +KEPT .*request +1 '
	assert_eq "$(figure request .kept_only) $(figure request .kept_only --tree)" 'false true'
	# The sample is spread over the whole run.
	assert_between "$(perfmark decode --format json |
		jq -s 'map(select(.name == "n" and .value < 10000)) | length')" 180 400
	# Half of all are above the median, but far fewer than half of those that were kept.
	perfmark filter --span request --longer-than p99.9 -o tail.data
	assert_between "$(figure request .calls -i tail.data)" 1 25
}

test_the_totals_are_those_of_a_whole_recording()
{
	local keys='[.calls, .counts["page-faults"], .counts_are_exact]'

	need_perf
	perfmark record --no-module --span load --slowest 2 --counters page-faults -- \
		"$PERFMARK_PROGS/service" loads 2 400 2>log
	assert_eq "$(figure load "$keys | @csv")" '800,12000,true'
	assert_contains "$(<log)" 'the slowest 2 of those'
}

test_a_percentile_follows_the_spans_so_far_and_needs_no_perf()
{
	PATH=/nowhere "$PERFMARK_BUILD/bin/perfmark" record --no-module --span request \
		--longer-than p99.9 --around 0 -- "$stalls" serve 30000 1 stall 30 serve 30000 1 2>log
	assert_eq "$(kept_stalls)" 30000
	assert_between "$(grep -oP '\d+(?= of 60001 spans were slow)' log)" 1 1500
}

test_a_full_file_keeps_the_slowest()
{
	local plan=() ms

	need_perf
	for ms in 1 2 300 3 4 5 6 200 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
		plan+=(serve 3000 0 stall "$ms")
	done
	"${record[@]}" --where stall=1 --max-size 256K -- "$stalls" "${plan[@]}" 2>log
	assert_between "$(stat -c %s perf.data)" 100000 262144
	assert_match "$(<log)" '22 of 22 spans were slow; the file has room for the slowest'
	assert_match " $(kept_stalls) " ' 9002 .*24007 '
	assert_eq "$(figure request .calls)" 66022
}

test_a_span_that_is_too_long_is_kept_in_part_and_says_which()
{
	need_perf
	"${record[@]}" --longer-than 100ms --max-size 4M -- "$stalls" chatter 24000 2>log
	assert_match "$(<log)" 'kept request of .*; only its first [0-9.]+ m?s and its last [0-9.]+ m?s'
	assert_between "$(stat -c %s perf.data)" 500000 4194304
	assert_eq "$(figure request '.slowest[0] | .cut_off, .args.kept_first_ns < .duration_ns,
		.args.kept_last_ns > 0' --span request | xargs)" 'false true true'
	assert_eq "$(figure request '.slowest[0].duration_ns == .max_ns' --span request)" true
	assert_match "$(perfmark decode | grep -o '0\{990\}.*' | sed -n 's/^0*//; 2p; $p' | xargs)" \
		'^1 23999$'
}

test_a_hang_is_in_the_file_while_the_recorder_runs_and_after_it_is_killed()
{
	local recorder worker

	need_perf
	"${record[@]}" --sleep --longer-than 200ms -- "$stalls" serve 100 1 hang >/dev/null 2>log &
	recorder=$!
	wait_for says 'which has not ended'
	worker=$(grep -m 1 -oP 'on worker \K\d+' log)
	defer kill "$worker"
	assert_eq "$(kept_stalls) $(figure request .calls)" '100 100'
	# shellcheck disable=SC2046 # a list of pids
	kill -KILL $(pgrep -P $recorder | grep -vx "$worker") $recorder
	assert_between "$(figure request '.slowest[0].blocked_ns' --span request --where stall=1)" \
		500000000 600000000000
	perf report --stdio >/dev/null
}

test_sigusr2_and_a_crash_keep_the_last_moments()
{
	local recorder

	need_perf
	"${record[@]}" --longer-than 1h --where stall=9 -- "$stalls" serve 7 1 wait go crash \
		>out 2>log &
	recorder=$!
	wait_for grep -q waiting out
	kill -USR2 $recorder
	wait_for says 'kept the last'
	assert_eq "$(perfmark decode --format json | jq 'select(.name == "n").value' | tail -n 1)" 6
	touch go
	run wait $recorder
	assert_status 137
	assert_contains "$(perfmark decode)" 'last words'
}

test_a_daemons_frames_have_names_after_many_processes_came_and_went()
{
	need_perf
	"${record[@]}" --where stall=1 --around 0 -- sh -c \
		"for i in \$(seq 20); do /bin/true; done; exec $stalls child forks 1500 stall 80"
	assert_contains "$(stacks)" 'request;rebuild_index'
	assert_eq "$(figure request '.slowest[0].comm' --span request)" worker
	assert_between "$(perf script --show-task-events | grep -c PERF_RECORD_)" 2 20
}

test_a_file_that_cannot_grow_stays_readable_and_the_command_runs_on()
{
	local recorder

	need_perf
	"${record[@]}" --where stall=1 -- "$stalls" stall 5 wait go chatter 500 wait end >out 2>log &
	recorder=$!
	wait_for says 'kept request'
	prlimit --pid "$(pgrep -P $recorder -x perfmark)" --fsize=200000
	touch go
	wait_for says 'goes on unrecorded'
	touch end
	run wait $recorder
	assert_status 1
	assert_contains "$(<log)" 'cannot write to perf.data: File too large'
	assert_eq "$(kept_stalls)" 0
}

test_what_does_not_go_with_it_is_refused()
{
	local options

	for options in '-o -' --invert -z --overwrite '-k mono' '--max-size 1K' '--max-size 1x' \
		'--slowest 5000' --dry-run; do
		# shellcheck disable=SC2086 # words
		run "${record[@]}" $options -- touch ran
		assert_status 2
	done
	run perfmark record --no-module --around 1s -- touch ran
	assert_status 2
	run "${record[@]}" -o nowhere/perf.data -- touch ran
	assert_status 1
	need_perf
	run "${record[@]}" -e no-such-event -- touch ran
	assert_contains "$err" 'perf could not start'
	assert_eq "$(ls)" ''
}

run_tests
