#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: measure.sh GROUP...
#
# The rows that need the module. run.sh starts this as root, in a guest or not.

set -euo pipefail

# shellcheck source=bench/table.sh
source "$PERFMARK_SRC/bench/table.sh"
# shellcheck source=bench/rounds.sh
source "$PERFMARK_SRC/bench/rounds.sh"
# shellcheck source=bench/peers.sh
source "$PERFMARK_SRC/bench/peers.sh"

buffered=(-R -e 'perfmark/mark,buffered=1/')

rows_idle()
{
	start idle
	interleave idle:span=100000 idle:lttng-span=100000
	stop idle
	ratio 'Nobody listening / disabled LTTng-UST tracepoint' 'at most 1' \
		idle:span idle:lttng-span
	row_system_calls
}

# Counted inside a gate, less the call that closes it.
row_system_calls()
{
	record direct -R -e perfmark/mark/
	start other perf stat -x, -o calls -e '{perfmark/gate/,raw_syscalls:sys_enter}' --
	turn direct:span 2
	rounds=1 turn other:gated-span 1000000
	stop other
	check_marks direct
	echo $(($(stat_count raw_syscalls calls) - 1)) |
		row 'Only another program recorded: system calls for a million marks' 'at most 0'
}

rows_marks()
{
	lttng_start
	ftrace_start
	uprobe_start
	record spans "${buffered[@]}"
	record payloads "${buffered[@]}"
	record direct -R -e perfmark/mark/
	start unsampled perf stat -o /dev/null -e perfmark/mark/ --
	start other
	interleave spans:span=2000 other:clock=4000 lttng:lttng-span=300 \
		ftrace:ftrace-span=200 payloads:payload=1300 lttng:lttng-payload=300 \
		direct:payload=60 uprobe:uprobe-payload=40 unsampled:payload=100 \
		other:system-call=200 other:span=100000
	stop other unsampled
	lttng_check
	ftrace_check
	uprobe_check
	check_marks spans payloads direct

	ratio 'Only another program recorded / buffered mark' 'under 1' other:span spans:span
	ratio 'LTTng-UST / buffered span begin or end' 'at least 5' lttng:lttng-span spans:span
	ratio 'trace_marker / buffered span begin or end' 'at least 7' ftrace:ftrace-span spans:span
	ratio 'Buffered span begin or end / clock read' 'at most 2.5' spans:span other:clock
	ratio 'LTTng-UST / buffered 32-byte payload' 'at least 4' \
		lttng:lttng-payload payloads:payload
	ratio 'Direct 32-byte payload / uprobe into perf' 'at most 0.6' \
		direct:payload uprobe:uprobe-payload
	ratio 'The same mark, counted but not sampled / uprobe into perf' '' \
		unsampled:payload uprobe:uprobe-payload
	ratio 'An ioctl that does nothing / uprobe into perf' '' \
		other:system-call uprobe:uprobe-payload
	stat -c %s spans.data | awk -v marks="${events[spans]}" '{ print 2 * $1 / marks }' |
		row 'Bytes in the file for a buffered span' 'at most 16'
}

rows_tail()
{
	lttng_start
	record tail "${buffered[@]}"
	rounds=2 interleave tail:p999=4000 lttng:lttng-p999=4000 tail:flush=2 \
		tail:first=1 tail:first-prepared=1 lttng:lttng-first=1
	lttng_check
	check_marks tail

	ratio 'p99.9 of a buffered mark / of LTTng-UST' '' tail:p999 lttng:lttng-p999
	figures 'a / 1000' tail:flush | row 'The mark that flushes, µs'
	figures 'a / 1000' tail:first | row "A thread's first mark, µs"
	figures 'a / 1000' tail:first-prepared | row 'The same after perfmark_prepare_thread(), µs'
	figures 'a / 1000' lttng:lttng-first | row "A thread's first LTTng-UST event, µs"
}

# check_faults WHAT WORKER FAULTS: code and data that a region first touches add a few,
# and PAPI's regions count its own allocations.
check_faults()
{
	recorded "$1" "$3" "${events[$2]}" 5
}

rows_gate()
{
	mkfifo control ack
	start gate perf stat -x, -o gate.csv -e '{perfmark/gate/,page-faults}' --
	# perf answers soonest from the worker's own CPU: none has to be woken.
	start fifo env BENCH_CONTROL=control BENCH_ACK=ack taskset -c "$cpu" \
		perf stat -x, -o fifo.csv -e page-faults --delay -1 --control fifo:control,ack --
	interleave gate:gate=20 fifo:control=2
	stop gate fifo
	check_faults 'perf stat, gate' gate "$(stat_count page-faults gate.csv)"
	check_faults 'perf stat --control' fifo "$(stat_count page-faults fifo.csv)"

	ratio 'perf stat --control / gate, open and close' 'at least 10' fifo:control gate:gate
}

rows_counted()
{
	start spans env PERFMARK_EVENTS=page-faults,context-switches PERFMARK_OUTPUT=spans.json
	start papi env PAPI_EVENTS=perf::PAGE-FAULTS,perf::CONTEXT-SWITCHES PAPI_OUTPUT_DIRECTORY=.
	interleave spans:counted=20 papi:papi=20
	stop spans papi
	check_faults 'counted spans' spans "$(jq -s \
		'map(select(.event == "page-faults") | .value) | max' spans.json)"
	check_faults PAPI papi "$(jq '[.threads | .. | ."perf::PAGE-FAULTS"? // 0 | tonumber] | add' \
		papi_hl_output/*.json)"

	ratio 'Counted span / PAPI high-level region' 'at most 1' spans:counted papi:papi
}

# added LABEL TARGET WORKER WORKER: what the first adds to a switch, over what the second does.
added()
{
	local sides=("$3:switches" "$4:switches" bare:switches)

	figures '(a - c) / (b - c)' "${sides[@]}" |
		row "$1" "$2" "$(typical 'a - c' "${sides[@]}") / $(typical 'b - c' "${sides[@]}")"
}

# check_switches WORKER...: stops them. A recorder also sees its worker's start and end.
check_switches()
{
	local name

	stop "$@"
	for name; do
		recorded "$name" "$(in_recording "$name" samples)" "${events[$name]}" 10
	done
}

rows_sleep()
{
	start bare
	record sleep -g -R -e perfmark/sleep/
	record sched_switch -g -e sched:sched_switch
	record user_stacks -g --user-callchains -e sched:sched_switch
	start unsampled perf stat -o /dev/null -e perfmark/sleep/ --
	start called perf stat -o /dev/null -e perfmark/mark/ --
	turns=8 interleave {bare,sleep,sched_switch,user_stacks,unsampled,called}:switches=30
	stop unsampled called
	check_switches sleep sched_switch user_stacks

	added 'Added to a switch under perf record -g: perfmark/sleep/ / sched:sched_switch' \
		'under 1' sleep sched_switch
	added 'The same, with sched:sched_switch spared its kernel stacks' 'under 1' \
		sleep user_stacks
	added 'Sleeps counted but not sampled / that sched:sched_switch' '' unsampled user_stacks
	added 'A perfmark event that does nothing / that sched:sched_switch' '' called user_stacks
	row_unwatched
	stop bare
}

# The event costs every task on the machine, so it comes and goes between the turns.
row_unwatched()
{
	local number i

	for ((number = 0; number < blocks; number++)); do
		for ((i = 0; i < 3; i++)); do
			start other perf stat -o /dev/null -e perfmark/sleep/ --
			turn other:switches 2
			label=+beside block $number bare:switches=30
			stop other
			label=+alone block $number bare:switches=30
		done
	done
	ratio 'Switch of an unwatched task, beside perfmark/sleep/ / alone' '' \
		bare:switches+beside bare:switches+alone
}

rows_triggers()
{
	cd "$PERFMARK_SRC"
	taskset -c "0-$cpu" bench/triggers.sh
}

# Each group has a shell and a directory of its own.
run_group()
(
	scratch=$(mktemp -d)
	trap 'cd "$scratch"; remove_peers; rm -rf "$scratch"' EXIT
	cd "$scratch"
	"rows_$1"
)

[[ -c /dev/perfmark ]] || die "the module is not loaded"
# No worker but LTTng's own waits for its daemon.
export LTTNG_UST_REGISTER_TIMEOUT=0
taskset -cp 0 $$ >/dev/null
for group; do
	run_group "$group"
	[[ ! ${V:-} ]] || echo "$group: done after $SECONDS s" >&2
done
