# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # rounds.sh has the rest
#
# The recorders: how each starts, how many events it holds, and how it is removed.

tracing=/sys/kernel/tracing
session=perfmark_bench_$$

# record WORKER OPTION...: a worker under perf record.
record()
{
	start "$1" perf record -q -B -N --no-bpf-event -m 4M -o "$1.data" "${@:2}" --
}

# in_recording WORKER KEY: its "marks" or its "samples".
in_recording()
{
	perfmark info -i "$1.data" --format json 2>/dev/null | jq ".$2"
}

# stat_count EVENT FILE: from the output of perf stat -x,
stat_count()
{
	awk -F, -v event="$1" 'index($3, event) == 1 { print $1 }' "$2"
}

# check_marks WORKER...: stops them, and compares their recordings with what they made.
check_marks()
{
	local name

	stop "$@"
	for name; do
		recorded "perfmark, $name" "$(in_recording "$name" marks)" "${events[$name]}"
	done
}

# Per-user buffers, large enough to discard nothing, and no context fields.
lttng_start()
{
	if ! lttng --no-sessiond list &>/dev/null; then
		lttng-sessiond --daemonize --no-kernel --pidfile "$PWD/sessiond.pid"
	fi
	touch lttng.started
	lttng create "$session" --output "$PWD/lttng"
	lttng enable-channel -s "$session" -u --subbuf-size 1M --num-subbuf 8 bench
	lttng enable-event -s "$session" -u -c bench 'perfmark_bench:*'
	lttng start "$session"
	start lttng env LTTNG_UST_REGISTER_TIMEOUT=-1
} >/dev/null

lttng_check()
{
	stop lttng
	lttng stop "$session" >/dev/null
	recorded LTTng-UST "$(babeltrace2 lttng -c sink.utils.counter -p step=+0 |
		awk '/ Event messages?$/ { print $1 }')" "${events[lttng]}"
}

# An instance of its own leaves the machine's trace alone.
ftrace_start()
{
	local instance=$tracing/instances/$session

	mkdir "$instance"
	echo $((blocks * 1024)) >"$instance/per_cpu/cpu$cpu/buffer_size_kb"
	start ftrace env BENCH_MARKER="$instance/trace_marker"
}

ftrace_check()
{
	stop ftrace
	recorded trace_marker "$(awk '$1 == "entries:" { print $2 }' \
		"$tracing/instances/$session/per_cpu/cpu$cpu/stats")" "${events[ftrace]}"
}

# The probe fetches the 32 bytes that the function's argument points to.
uprobe_start()
{
	local register=di offset

	[[ $HOSTTYPE == x86_64 ]] || register=x0
	offset=$(objdump -F --disassemble=probed "${worker[-1]}" |
		sed -n 's/.*<probed> (File Offset: \(.*\)):$/\1/p')
	echo "p:$session/payload ${worker[-1]}:$offset data=+0(%$register):x64[4]" \
		>>$tracing/uprobe_events
	record uprobe -e "$session:payload"
}

uprobe_check()
{
	stop uprobe
	recorded uprobe "$(in_recording uprobe samples)" "${events[uprobe]}"
}

# Also after a failure, so the workers may still be there.
remove_peers()
{
	local request

	trap '' PIPE
	for request in "${requests[@]}"; do
		echo quit 2>/dev/null 1>&"$request" || true
	done
	wait
	[[ ! -e lttng.started ]] || lttng destroy "$session" >/dev/null || true
	[[ ! -e sessiond.pid ]] || stop_daemon "$(<sessiond.pid)"
	[[ ! -e $tracing/instances/$session ]] || rmdir "$tracing/instances/$session"
	[[ ! -e $tracing/events/$session ]] || echo "-:$session/payload" >>$tracing/uprobe_events
}

stop_daemon()
{
	kill "$1"
	tail --pid "$1" --sleep-interval 0.1 -f /dev/null
}
