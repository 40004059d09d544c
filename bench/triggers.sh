#!/bin/bash
# SPDX-License-Identifier: MIT
#
# shellcheck disable=SC2016 # backquotes for Markdown
# What triggers cost, in the CPU time of the program and perfmark together. Run it
# as root, with the tests' environment.

set -euo pipefail

# shellcheck source=bench/table.sh
source "$(dirname "$0")/table.sh"

unaware=$PERFMARK_PROGS/unaware
rounds=${ROUNDS:-3}
hits=${HITS:-1000}
calls=${CALLS:-200000}

# cpu_us MODE COUNT [OPTION...]: of perfmark stat on that workload.
cpu_us()
{
	local TIMEFORMAT='%3U %3S'

	{ time perfmark stat -e page-faults "${@:3}" -- "$unaware" "$1" "$2" >/dev/null 2>&3; } \
		3>&2 2>&1 | awk '{ print int(($1 + $2) * 1e6) }'
}

# per_window TRIGGER MODE: microseconds, less what starting takes.
per_window()
{
	local start

	start=$(cpu_us "$2" 1 --during "$1")
	for ((round = 0; round < rounds; round++)); do
		echo "$(cpu_us "$2" $((hits + 1)) --during "$1") $start $hits"
	done | awk '{ print ($1 - $2) / $3 }' | row "A window of \`${1%%:*}:\`, CPU us"
}

# getppid_ns [OPTION...]: the program's own CPU time for the cheapest of system calls.
getppid_ns()
{
	perfmark stat --format json -e task-clock --from exec "$@" -- "$unaware" getppid "$calls" |
		grep -F '"span":null' | grep -oP '"value":\K\d+'
}

for ((round = 0; round < 3 * rounds; round++)); do
	echo "$(getppid_ns) $(getppid_ns --seccomp --during syscall:brk)"
done | awk '{ print 100 * ($2 / $1 - 1) }' |
	row 'A system call that no trigger names, under `--seccomp`, % slower' 'at most 20'

per_window func:tick tick
per_window syscall:getppid getppid
per_window lib:fsync fsync
[[ ! -e /sys/bus/event_source/devices/kprobe ]] || per_window kfunc:__x64_sys_getppid getppid
