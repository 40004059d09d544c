#!/bin/bash
# SPDX-License-Identifier: MIT
#
# An ordinary user finds planted causes, each within a fifth of what the program measured.
#
# test-kernels: 6.12 newest
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

# explain_planted CAUSES: 3 of 120 requests meet them. Leaves the files "took" and "causes".
explain_planted()
{
	as_user "${perfmark_record[@]}" -F 1000 --sleep -- "$PERFMARK_PROGS/planted" "$1" 120 100 >took
	perfmark explain --span request --where method=PUT --format json >causes
}

# assert_cause NAME CONDITION: one cause meets the jq condition, and has the time of NAME.
assert_cause()
{
	local ns

	ns=$(awk -v name="$1" '$1 == name { print $2 }' took)
	jq "select(.stack and $2)" causes >found
	assert_between "$(jq .extra_ns found)" $((ns * 4 / 5)) $((ns * 6 / 5))
	assert_eq "$(jq .spans found)" 3
}

test_two_causes_and_the_locks_holder_but_no_bystander()
{
	explain_planted timer+lock+bystander
	assert_cause timer '.until == "timer" and .stack[-2] == "back_off"'
	assert_cause lock '.until == "thread" and .stack[-2] == "append_to_journal"'
	assert_eq "$(jq -r '.through[] | .thread, .stack[-1], .woke_in[-2]' found | xargs)" \
		'journal compact_journal flush_journal'
	assert_lacks "$(<causes)" count_sheep
}

test_a_chain_through_a_pipe_and_a_loopback_socket()
{
	explain_planted chain
	assert_cause chain '.stack[-2] == "ask_cache"'
	assert_eq "$(jq -r '.through[] | .thread, .kind' found | xargs)" 'cache blocked store running'
	assert_eq "$(jq -r '.through[0].stack[-2], .through[1].stack[-1]' found | xargs)" \
		'ask_store scan_table'
}

run_tests
