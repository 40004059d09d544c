#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A recorder that keeps only slow spans, on this machine, with the module if that is loaded.
# It takes about six minutes.

set -euo pipefail

cd "$(dirname "$0")/.."
source bench/table.sh

perfmark=$PWD/build/bin/perfmark
stalls=$PWD/build/selftests/progs/stalls
record=("$perfmark" record -N --sleep --span request --longer-than 50ms --around 20ms)
rounds=${BLOCKS:-15}
requests=${REQUESTS:-2000000}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Requests a second and a second of CPU time, after the first have warmed all up.
rate()
{
	"$@" "$stalls" serve 2000 100 serve 15000 100 2>log | tail -n 1
}

# The kilobytes that the recorder, its second process and perf have had resident at most.
memory()
{
	local pid

	for pid in "$1" $(pgrep -P "$1" -x 'perf|perfmark'); do
		cat "/proc/$pid/status"
	done | awk '/^VmHWM/ { sum += $2 } END { print sum }'
}

await_pause()
{
	until (($(grep -c waiting out) >= $1)); do
		sleep 1
	done
	sleep 1
}

for ((round = 0; round < rounds; round++)); do
	echo "$(rate env) $(rate "${record[@]}" --) $(rate env)"
done >rates
awk '{ print 200 * $3 / ($1 + $5) }' rates |
	row 'Throughput of 100 µs requests while only slow ones are kept, % of unrecorded' 'at least 98'
awk '{ print 200 * $4 / ($2 + $6) }' rates | row "The same for a second of the server's CPU time"

part=$((requests / 10))
: >out
"${record[@]}" -- "$stalls" serve $part 100 wait tenth stall 60 serve $((2 * part)) 100 block 60 \
	serve $((2 * part)) 100 stall 70 serve $((2 * part)) 100 block 70 \
	serve $((2 * part)) 100 stall 80 serve $part 100 wait end >out 2>log &
await_pause 1
early=$(memory $!)
touch tenth
await_pause 2
late=$(memory $!)
touch end
wait $!

"$perfmark" report --format json 2>/dev/null | grep -q "\"calls\":$((10 * part + 5))," || {
	echo "the report lacks some of the requests: $(<log)" >&2
	exit 1
}
for n in $("$perfmark" report --format json --span request --where stall=1 --slowest 9 2>/dev/null |
	jq '.slowest[]?.args.n'); do
	"$perfmark" export --format folded --span request --where "n=$n" --all-threads 2>/dev/null |
		grep -cE -m 1 'rebuild_index|compact' || true
done | awk '{ sum += $1 } END { print sum + 0 }' |
	row "Of five stalls among $requests requests, those kept with their cause" 'at least 5'
stat -c %s perf.data | awk '{ print $1 / 2 ^ 20 }' | row 'That file, MB' 'under 4'
echo "$late" | awk '{ print $1 / 1024 }' | row "The recorder's memory with perf's, MB" 'under 64'
echo "$late $early" | awk '{ print $1 / $2 }' |
	row 'That memory / the same after a tenth of the time' 'at most 1.05'
