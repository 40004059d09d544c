#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The ways to start and end perfmark record.
#
# test-timeout: 600

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

test_a_group_read_at_each_mark_gives_counts_for_each_span()
{
	as_user "${perfmark_record[@]}" --sample none --call-graph none --per-thread \
		-e '{perfmark/mark/,page-faults}:S' -- "$PERFMARK_PROGS/spanner" faults
	assert_match "$(perfmark report --format json | grep '"touch"')" \
		'"counts":\{"page-faults[^"]*":300\},"counts_are_exact":true'

	# perf shows the rise since the sample before, which must not take in what was left out.
	perfmark filter --span touch -o touch.data
	assert_eq "$(perf script -i touch.data -F event,period | awk '/faults/ { sum += $1 } END { print sum }')" 300
}

test_a_spans_counts_are_its_own_also_when_whole_cpus_are_recorded()
{
	local quiet=("${perfmark_record[@]}" --sample none --call-graph none)
	local exact='"counts":\{"page-faults":300\},"counts_are_exact":true'

	as_user "${quiet[@]}" --counters page-faults -- "$PERFMARK_PROGS/service" loads 2 10
	assert_match "$(perfmark report --format json | grep '"load"')" "$exact"
	"${quiet[@]}" -a --counters page-faults -- "$PERFMARK_PROGS/service" loads 2 10
	assert_match "$(perfmark report --format json | grep '"load"')" "$exact"
	"${quiet[@]}" -a -e '{perfmark/mark/,page-faults}:S' -- "$PERFMARK_PROGS/service" loads 2 10
	assert_lacks "$(perfmark report --format json | grep '"load"')" counts
}

test_ctrl_c_leaves_a_whole_recording()
{
	local recorder

	mkfifo input
	sh -c 'while read -r line; do echo "$line" >/dev/perfmark; : >marked; done <input' &
	exec 3>input
	setsid env --default-signal=INT "${perfmark_record[@]}" --direct -F 100 -p $! 2>said 3>&- &
	recorder=$!
	wait_for grep -q 'Ctrl-C ends it' said
	echo hello >&3
	wait_for test -e marked
	kill -INT -- "-$recorder"
	wait "$recorder"
	assert_match "$(tail -n 1 said)" '^perfmark record: 1 mark, .*0 lost'
	assert_contains "$(decoded perf.data)" "text hello"
}

test_a_cgroup_is_recorded_alone_with_the_commands_status_and_a_log_joins_the_timeline()
{
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	# The kernel brings in the perf_event controller only once another is enabled.
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/watched
	defer rmdir /sys/fs/cgroup/watched
	run "${perfmark_record[@]}" --synth no -F 100 --cgroup watched --sleep -- sh -c '
		echo outside >/dev/perfmark
		echo $$ >/sys/fs/cgroup/watched/cgroup.procs
		printf first >/dev/perfmark; date -Ins >app.log; printf last >/dev/perfmark; exit 7'
	assert_status 7
	perfmark export --format chrome --stacks none --log app.log >timeline
	assert_eq "$(sed -n 's/.*"cat":"\(mark\|log\)".*"ts":\([0-9.]*\).*/\2 \1/p' timeline | sort -n |
		     cut -d ' ' -f 2 | xargs)" "mark log mark"
}

test_dry_run_shows_a_line_for_this_user_and_runs_nothing()
{
	run as_user perfmark record --dry-run --min-sleep 2ms -F 99 --call-graph dwarf -- touch 'a b'
	assert_status 0
	assert_match "$out" "^perf record .*--call-graph dwarf .*--user-callchains .*-e cpu-clock -e perfmark/sleep,threshold_us=2000/ -e perfmark/wake,threshold_us=2000/ -e perfmark/mark,buffered=1,call-graph=no/ -e perfmark/clock,call-graph=no/ -F 99 -- touch 'a b'$"
	run perfmark record -- no-such-command
	assert_status 127
	assert_eq "$(ls)" ""
}

run_tests
