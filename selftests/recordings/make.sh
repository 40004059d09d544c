#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage, in a guest: make.sh DIRECTORY
#
# Makes the recordings that DIRECTORY lacks, each with its decoding. Those that are
# committed stand for released versions: add to them, and never make them again.

set -euo pipefail

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
. "$(dirname "$0")/../lib/marks.sh"

target=$(realpath "$1")
# A recording holds the paths of its programs, so run them from a neutral place.
mkdir -p /tmp/recording
cd /tmp/recording
cp "$marker" "$(command -v perf)" .

# record NAME OPTION...
record()
{
	local file=$target/$1.perf

	[[ ! -e $file ]] || return 0
	if [[ $2 == --pipe ]]; then
		./perf "${quick_record[@]:1}" --synth no -o - "${@:3}" >perf.data
	else
		./perf "${quick_record[@]:1}" --synth no "${@:2}"
	fi
	install -m 644 perf.data "$file"
	[[ $1 == unmarked ]] || perfmark decode --all --format json >"${file%.perf}.jsonl"
}

all='./marker kinds; ./marker family'
record direct -R -g -e "$direct" -- sh -c "$all"
record buffered -R -e "$buffered" -e perfmark/clock/ -- sh -c "$all; ./marker relay 2 6"
cp "$PERFMARK_BUILD"/{examples/records,lib/libperfmark.so.1} .
record packed -R -e "$buffered" -- sh -c "$all; LD_LIBRARY_PATH=. ./records; ./marker count 1 20"
record tracepoint -e perfmark:mark -- sh -c "$all"
record compressed-pipe --pipe -z -k mono -R -e "{$direct,page-faults}:S" -- ./marker kinds
# shellcheck disable=SC2016 # for the inner shell
record container -R -e "$direct" -- unshare -pf -T --monotonic 1000 \
	sh -c 'for text in "B|1|draw" "C|1|depth|3" E; do echo "$text" >/dev/perfmark; done'
# shellcheck disable=SC2016 # for the inner shell
record lossy -R -e "$direct" -m 1 -- \
	taskset -c 0 sh -c 'kill -STOP $PPID; ./marker count 1 300; kill -CONT $PPID
		until [ "$(stat -c %s perf.data)" -gt 4096 ]; do sleep 1; done; sleep 1'
record sleep -R -e perfmark/sleep,threshold_us=50000/ -- sleep 0.1
record sent -R -e "$direct" -- ./marker send
# record_asleep NAME: perfmark record's own, of a process that sleeps throughout.
record_asleep()
{
	local file=$target/$1.perf

	[[ ! -e $file ]] || return 0
	cp "$(command -v perfmark)" .
	sleep 1000 &
	PATH=$PWD ./perfmark record "${quick_record[@]:3}" --synth task --sample none --sleep -p $! \
		--duration 0.5s
	kill $!
	install -m 644 perf.data "$file"
	perfmark decode --all --format json >"${file%.perf}.jsonl"
}

record_asleep "extent-$(perfmark --version | grep -o '[0-9]*\.[0-9]*' | head -n 1)"
# record_without_module NAME PREFIX...: the prefix says which perf there is, if any.
record_without_module()
{
	local file=$target/$1.perf

	[[ ! -e $file ]] || return 0
	cp "$(command -v perfmark)" .
	"${@:2}" ./perfmark record --no-module "${quick_record[@]:3}" --synth task --sample none \
		-- ./marker kinds
	install -m 644 perf.data "$file"
	perfmark decode --all --format json >"${file%.perf}.jsonl"
}

record_without_module no-module env PATH="$PWD"
record_without_module no-perf env PATH=/nowhere
record wake -R -e perfmark/wake,threshold_us=50000/ -e perfmark/sleep,threshold_us=50000/ \
	-- sh -c '{ sleep 0.3; echo; } | cat'
if [[ ! -e $target/kept.perf ]]; then
	cp "$(command -v perfmark)" "$PERFMARK_PROGS/stalls" .
	LD_LIBRARY_PATH=$PWD PATH=$PWD ./perfmark record -B -N --no-bpf-event --sample none --span request \
		--longer-than 200ms --around 0 -- ./stalls serve 5 1 stall 300 serve 5 1
	install -m 644 perf.data "$target/kept.perf"
	perfmark decode --all --format json >"$target/kept.jsonl"
fi
record unmarked -e page-faults -c 10 -- ./marker kinds
