#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage, in a guest: record.sh DIRECTORY
#
# Writes each kind of perf.data and timeline that perfmark can, for host/readers.sh. Beside each
# NAME.data is NAME.script, in which the guest's own perf lists its samples.

set -euo pipefail

target=$(realpath "$1")
cd "$(mktemp -d)"
cp "$PERFMARK_PROGS/viewed" .

record()
{
	perfmark record -o "$1.data" -F 1000 "${@:2}" -- ./viewed
}

record plain
record sleep --sleep
record direct --direct --sleep
record dwarf --call-graph dwarf -F 200
record machine -a
record compressed -z
for name in plain direct dwarf machine compressed; do
	perfmark filter -i $name.data -o $name-filtered.data --span request --slowest 10
done

for file in *.data; do
	perf script -i "$file" -G -F tid,event >"${file%.data}.script"
done
for name in plain sleep direct machine plain-filtered; do
	perfmark export -i $name.data --format chrome -o $name.json
done
# Times since 1970 are too large for a double. No event that samples may have that clock.
perfmark record -o wall-clock.data -k real --sample none -- ./viewed
date -Ins >app.log
perfmark export -i wall-clock.data --format chrome --log app.log -o wall-clock.json
install -m 644 -t "$target" ./*.{data,script,json}
