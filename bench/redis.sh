#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What a hit of func: costs Redis under its own benchmark, beside a uprobe into stock perf. It runs
# on this machine, as root, and mounts tracefs where only it can see that.

set -euo pipefail

cd "$(dirname "$0")/.."
if ((EUID)); then
	echo 'bench: Redis is skipped: a uprobe takes root' >&2
	exit 0
fi
[[ ${1:-} ]] || exec unshare -m "$PWD/bench/redis.sh" inside
source bench/table.sh

PATH=$PWD/build/bin:$PWD/selftests/lib:$PATH
requests=100000
probe=perfmark_bench_$$
server=$(realpath "$(command -v redis-server)")
hit=(--start func:processCommand --stop func:processCommand)

mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
scratch=$(mktemp -d)
trap 'echo "-:$probe/hit" >>/sys/kernel/tracing/uprobe_events; rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
cd "$scratch"
# Debian's executables have their code at the same offset in the file as in memory.
offset=0x$(nm -D "$server" | awk '$3 == "processCommand" { print $1 }')
echo "p:$probe/hit $server:$offset" >>/sys/kernel/tracing/uprobe_events
# Where it is once setarch has switched off the randomness.
address=$(printf '%#x' $((0x555555554000 + offset)))

# serve RECORDER...: the microseconds for a command, in pipelines of 100.
serve()
{
	rm -f perf.data socket
	"$@" redis-server --port 0 --unixsocket socket --save '' >log 2>&1 &
	until redis-cli -s socket ping &>/dev/null; do
		sleep 0.1
	done
	redis-benchmark -s socket -t get -n $requests -P 100 -c 4 --csv |
		awk -F '"' 'END { print 1e6 / $4 }'
	redis-cli -s socket shutdown
	wait $!
	if [[ $1 != env ]] && (($(perfmark info --format json 2>/dev/null |
		jq '[.marks, .events[].samples] | max') < requests)); then
		echo "$* missed some commands: $(<log)" >&2
		exit 1
	fi
}

for ((round = 0; round < ${BLOCKS:-7}; round++)); do
	{
		serve env
		serve perf record -B -m 16M -e "$probe:hit" --
		serve perfmark record -B --no-module --sample none "${hit[@]}" --
		serve as_user perfmark record -B --no-module --sample none "${hit[@]}" --
		serve as_user perf record -B -m 2M -c 1 -e "mem:$address:x" -- setarch -R
	} | xargs
done >costs

awk '{ print $2 - $1 }' costs | row 'A uprobe into perf adds to a Redis command, µs'
awk '{ print ($3 - $1) / ($2 - $1) }' costs | row "A hit of \`func:\` / that uprobe, for root" 'at most 1.2'
awk '{ print ($4 - $1) / ($2 - $1) }' costs | row 'The same for an ordinary user' 'at most 1.2'
awk '{ print ($4 - $1) / ($5 - $1) }' costs | row "That user's hit / a debug register into perf"
