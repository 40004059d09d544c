# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# For the tests of recordings that keep only slow spans. On a busy machine any request may be
# slow, so they tell the stalls by their argument.

# shellcheck disable=SC2034 # for the tests
stalls=$PERFMARK_PROGS/stalls

# figure SPAN KEY [OPTION...]: of that row of the report.
figure()
{
	perfmark report --format json "${@:3}" | jq -r --arg span "$1" "select(.span == \$span) | $2"
}

# kept_stalls: the numbers of the stalled requests that the file has, in order.
kept_stalls()
{
	figure request '.slowest[].args.n' --span request --where stall=1 --slowest 1000 | sort -n | xargs
}

# stacks [OPTION...]: folded, of all threads during the stalls.
stacks()
{
	perfmark export --format folded --span request --where stall=1 --all-threads "$@"
}

# says PATTERN: whether the recorder has written that to the file "log".
says()
{
	grep -q "$1" log
}
