#!/bin/bash
# SPDX-License-Identifier: MIT
#
# lib.sh reports what went wrong in a shell test.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

# Runs a test file whose only case has the body $1.
run_case()
{
	printf 'source %q\ntest_case()\n{\n%s\n}\nrun_tests\n' \
		"$PERFMARK_SRC/selftests/lib/lib.sh" "$1" >case.sh
	PERFMARK_TEST_CASE='' run bash case.sh
}

test_a_passing_case_prints_only_ktap()
{
	run_case 'echo noise; assert_eq a a; assert_between 2 1 2; assert_match ab ^a'
	assert_status 0
	assert_eq "$out" $'KTAP version 1\n1..1\nok 1 case'
}

test_a_failed_assertion_names_its_line()
{
	run_case 'assert_eq 1 2; true'
	assert_status 1
	assert_contains "$out" "# case.sh:4: got '1', expected '2'"
	assert_contains "$out" "not ok 1 case"
}

test_every_kind_of_failure_ends_the_case()
{
	local body

	# shellcheck disable=SC2016
	for body in false 'false | cat' ': "$(fail hidden)"' 'run false; assert_status 0' \
		'assert_contains abc d' 'assert_lacks abc b' 'assert_match abc ^b' \
		'assert_between 3 1 2' 'assert_between "" 0 2'; do
		run_case "$body; true"
		assert_status 1
	done
}

# shellcheck disable=SC2016
test_a_command_that_fails_does_not_pass_for_one_that_found_nothing()
{
	local body

	for body in 'assert_eq "$(false)" ""' 'assert_eq "$(/bin/false | wc -l)" 0' \
		'assert_eq "$(/bin/false)" "$(true)"' 'assert_lacks "$(echo a; false)" b' \
		'assert_between "$(false | wc -l)" 0 5' 'assert_match "$(false)" "^a*$"' \
		'assert_contains a "$(false)"' 'assert_eq "$(matching a missing)" ""' \
		'assert_eq "$(<missing)" ""' 'f() { false; true; }; assert_eq "$(f)" ""'; do
		run_case "$body; true"
		assert_eq "$body: $status" "$body: 1"
	done
	run_case 'assert_eq "$(echo a; false)" a; assert_eq "$(echo a | matching -c b)" 0'
	assert_status 0
}

test_a_skip_carries_its_reason()
{
	run_case 'skip no such thing; false'
	assert_contains "$out" "ok 1 case # SKIP no such thing"
}

test_deferred_commands_run_latest_first_after_a_failure()
{
	run_case 'defer echo first; defer echo "second  one"; false'
	assert_contains "$out" $'# second  one\n# first\nnot ok'
}

test_as_user_is_not_root()
{
	as_user touch file
	assert_between "$(stat -c %u file)" 1 4294967294
}

run_tests
