#!/bin/bash
# SPDX-License-Identifier: MIT
#
# How fast perfmark decode is beside perf script, and how it scales. A guest makes
# the recordings, once; the reading is timed on the host, in CPU time, so that a
# busy machine matters less. They take 330 MB in build/bench.

set -euo pipefail

cd "$(dirname "$0")/.."

directory=build/bench
perfmark=build/bin/perfmark
rounds=${ROUNDS:-7}

# record NAME EVENT COUNT: marks of 32 bytes. The 6.1 guest has Debian 12's own perf.
record()
{
	local file=$directory/decode-$1.data

	if [[ ! -e $file ]]; then
		echo "recording $3 marks with $2" >&2
		selftests/prepare.sh 6.1
		TIMEOUT=3600 selftests/vm/boot.sh 6.1 "perf record -q -B -N -R -m 8M \
			-e $2 -o $file.new -- \$PERFMARK_PROGS/marker flood $3"
		mv "$file.new" "$file"
	fi
	[[ $($perfmark info -i "$file" --format json) == *"\"marks\":$3,"* ]] || {
		echo "$file does not hold $3 marks; remove it and try again" >&2
		exit 1
	}
}

# seconds COMMAND...: its user and system time.
seconds()
{
	local TIMEFORMAT='%3U %3S'

	{ time "$@" >/dev/null; } 2>&1 | awk 'END { print $1 + $2 }'
}

# summarise LABEL EXPRESSION TARGET: the median and range of an awk expression over the rounds.
summarise()
{
	awk "{ print $2 }" "$directory/decode.times" | sort -g |
		awk -v label="$1" -v target="$3" '{ value[NR] = $1 } END {
			printf "%-52s %6.2f  (%.2f to %.2f)  %s\n", label, value[int((NR + 1) / 2)],
				value[1], value[NR], target
		}'
}

make -s userspace
mkdir -p $directory
record direct perfmark/mark/ 1000000
record small perfmark/mark,buffered=1/ 1000000
record large perfmark/mark,buffered=1/ 10000000
direct=$directory/decode-direct.data
small=$directory/decode-small.data
large=$directory/decode-large.data

for ((round = 0; round < rounds; round++)); do
	for command in "$perfmark decode -i $direct" "perf script -f -F comm,tid,time,event -i $direct" \
		"perf script -f -i $direct" "$perfmark decode -i $small" "$perfmark decode -i $large"; do
		# shellcheck disable=SC2086 # several words
		seconds $command
	done | xargs
done >"$directory/decode.times"

# shellcheck disable=SC2016 # for awk
{
	summarise 'decode, million direct marks a second' '1 / $1' ''
	summarise 'times the rate of perf script -F comm,tid,time,event' '$2 / $1' 'target: at least 4'
	summarise 'times the rate of plain perf script' '$3 / $1' 'target: at least 4'
	summarise 'decode, million buffered marks a second' '10 / $5' ''
	summarise 'time of ten million of those over one million' '$5 / $4' 'target: at most 11'
}
command time -f %M -o "$directory/decode.memory" $perfmark decode -i $large >/dev/null
awk '{ printf "%-52s %6.2f  %s\n", "peak memory for ten million, MB", $1 / 1024, "target: under 64" }' \
	"$directory/decode.memory"
