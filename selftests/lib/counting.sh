# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# For the tests of perfmark stat and of counted spans.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# shellcheck disable=SC2034 # for the tests
counted=$PERFMARK_PROGS/counted
paranoid=$(</proc/sys/kernel/perf_event_paranoid)

need_counters()
{
	((EUID == 0 || paranoid <= 2)) || skip "perf_event_paranoid is $paranoid"
}

# stat_json ARGUMENT...: runs perfmark stat into counts.json.
stat_json()
{
	need_counters
	run perfmark stat --format json -o counts.json "$@"
}

# spans KEYS [FILE]: those keys of each span's lines, as "NAME:VALUE:VALUE ...".
spans()
{
	jq -rs "map(select(.span) | [.span, $1] | map(tostring) | join(\":\")) | join(\" \")" \
		"${2:-counts.json}"
}

# whole KEYS: those keys of the whole command's lines.
whole()
{
	jq -rs "map(select(.span | not) | [$1] | map(tostring) | join(\":\")) | join(\" \")" \
		counts.json
}
