#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: fuzz.sh NAME...
#
# Runs each libFuzzer target selftests/fuzz/NAME.c for FUZZ_SECONDS, and stops at
# the first finding. Beside it, NAME.seed.sh fills the corpus from inside a
# guest, and NAME.dict is a dictionary; both are optional.

set -euo pipefail

cd "$(dirname "$0")/.."

seed()
{
	local script=selftests/fuzz/$1.seed.sh corpus=$2

	mkdir -p "$corpus"
	[[ $script -nt $corpus.seeded ]] || return 0
	selftests/prepare.sh 6.12
	TIMEOUT=900 selftests/vm/boot.sh 6.12 "$script \"\$PWD/$corpus\""
	touch "$corpus.seeded"
}

fuzz()
{
	local program=build/fuzz/selftests/fuzz/$1 corpus=build/fuzz/corpus/$1
	local log=build/fuzz/$1.log dictionary=selftests/fuzz/$1.dict

	MAKEFLAGS='' make -s -j"$(nproc)" WERROR=1 VARIANT=fuzz "$program"
	seed "$1" "$corpus"
	[[ -e $dictionary ]] || dictionary=
	# ASan's default quarantine of freed memory would fill the cap by itself.
	ASAN_OPTIONS=quarantine_size_mb=16:allocator_release_to_os_interval_ms=500 \
		"$program" -max_total_time="${FUZZ_SECONDS:-600}" -timeout=10 \
		-rss_limit_mb=256 -malloc_limit_mb=256 -artifact_prefix="build/fuzz/$1-" \
		${dictionary:+"-dict=$dictionary"} "$corpus" &>"$log" || {
		tail -n 60 "$log"
		echo "FAIL  $1; the whole log is $log"
		exit 1
	}
	echo "ok    $1: $(grep '^Done ' "$log")"
}

(($#)) || {
	echo "there is no fuzz target" >&2
	exit 2
}
for name; do
	fuzz "$name"
done
