#!/bin/bash
# SPDX-License-Identifier: MIT
#
# perfmark record --trace-marker.
#
# test-kernels: 6.12
# shellcheck disable=SC2016 # the scripts in single quotes are for an inner shell

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

record=(perfmark record --no-buildid --no-bpf-event --sample none -m 256K --trace-marker --)

test_any_path_that_reaches_the_file_counts_and_no_other()
{
	mkdir tracing /sys/kernel/tracing/instances/ours
	defer rmdir /sys/kernel/tracing/instances/ours
	ln -s /sys/kernel/tracing/trace_marker link
	"${record[@]}" sh -c 'echo plain >tracing/trace_marker; echo 1 >link
		echo 2 >/sys/kernel/tracing//trace_marker; cd /sys/kernel/tracing
		echo 3 >trace_marker; echo 4 >instances/ours/./trace_marker
		! echo none >instances/absent/trace_marker'
	assert_eq "$(decoded perf.data | xargs) $(<tracing/trace_marker)" \
		'text 1 text 2 text 3 text 4 plain'
}

test_ordinary_user_may_test_first_and_write_raw_records()
{
	as_user "${record[@]}" sh -c 'd=/sys/kernel/debug/tracing
		[ -d $d/ ] && [ -f $d/trace_marker ] && [ -w $d/trace_marker ] &&
		echo 1 >$d/tracing_on && echo hello >$d/trace_marker &&
		printf "\0\0\1\0a\n" >$d/trace_marker_raw && ! printf ab >$d/trace_marker_raw &&
		printf "\1\0\0\0b\0" | tee $d/trace_marker_raw >/dev/null'
	assert_match "$(decoded perf.data | xargs)" \
		'^text hello data type=(65536|0x10000) 610a data type=(2147483649|0x80000001) 6200$'
}

test_cyclictest_marks_the_latency_that_stops_it()
{
	defer eval 'echo 1 >/sys/kernel/tracing/tracing_on'
	"${record[@]}" cyclictest --default-system --quiet --tracemark --breaktrace 1 --loops 1000
	assert_match "$(decoded perf.data)" '^text hit latency threshold \([0-9]+ > 1\)$'
}

run_tests
