#!/bin/sh
# SPDX-License-Identifier: MIT
#
# The committed recordings, and small ones with sleeps, switches and counters.

set -eu

cp "$(dirname "$0")"/../recordings/*.perf "$1"
cd "$1"
perfmark record -B --no-bpf-event --sleep -F 20 -o sleeps -- "$PERFMARK_PROGS/sleeper" threads
perfmark record -B --no-bpf-event --sample none -o counters -e '{perfmark/mark/,page-faults}:S' \
	-- "$PERFMARK_PROGS/spanner" faults
