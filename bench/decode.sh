#!/bin/bash
# SPDX-License-Identifier: MIT
#
# How fast perfmark decode is beside perf script, and how it scales. A guest makes
# the recordings, once; the reading is timed on the host, in CPU time, so that a
# busy machine matters less. They take 600 MB in build/bench.

set -euo pipefail

cd "$(dirname "$0")/.."
source bench/table.sh

directory=build/bench
perfmark=build/bin/perfmark
rounds=${BLOCKS:-7}

# record NAME EVENT COUNT: marks of 32 bytes. The 6.1 guest has Debian 12's own perf.
record()
{
	local file=$directory/decode-$1.data

	if [[ ! -e $file ]]; then
		echo "recording $3 marks with $2" >&2
		selftests/prepare.sh 6.1 >&2
		TIMEOUT=3600 selftests/vm/boot.sh 6.1 "perf record -q -B -N -R -m 8M \
			-e $2 -o /tmp/data -- \$PERFMARK_PROGS/marker flood $3 && cp /tmp/data $file.new"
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

# summarise LABEL EXPRESSION [TARGET]: a row for an awk expression over the rounds.
summarise()
{
	awk "{ print $2 }" "$directory/decode.times" | row "$1" "${3:-}"
}

make -s userspace >&2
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
	summarise 'Decoding direct marks, millions a second' '1 / $1'
	summarise 'perf script -F comm,tid,time,event / perfmark decode' '$2 / $1' 'at least 5'
	summarise 'Plain perf script / perfmark decode' '$3 / $1'
	summarise 'Decoding buffered marks, millions a second' '10 / $5'
	summarise 'Decoding ten million marks / one million' '$5 / $4' 'at most 11'
}
command time -f %M -o "$directory/decode.memory" $perfmark decode -i $large >/dev/null
awk '{ print $1 / 1024 }' "$directory/decode.memory" |
	row 'Peak memory for ten million marks, MB' 'under 64'
