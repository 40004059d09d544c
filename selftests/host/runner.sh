#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each of the test runner's guards can fail a run. The cases run a copy of the
# runner on test files of their own, and boot real guests.
#
# test-kernels: host
# test-timeout: 900

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

# add_test SUITE/NAME LINE...: a test in a tree that has the runner and no product.
add_test()
{
	if [[ ! -d selftests ]]; then
		mkdir -p selftests/{host,module} bench uapi userspace
		cp "$PERFMARK_SRC"/Makefile .
		cp "$PERFMARK_SRC"/bench/*.mk bench
		cp "$PERFMARK_SRC"/uapi/*.mk uapi
		cp "$PERFMARK_SRC"/userspace/*.mk userspace
		cp -r "$PERFMARK_SRC"/selftests/{*.sh,*.mk,*.awk,packages,vm} selftests
		echo 'host host/(excused|pardoned).sh may_.* a reason' >selftests/expected-skips
	fi
	printf '%s\n' '#!/bin/bash' "${@:2}" >"selftests/$1.sh"
	chmod +x "selftests/$1.sh"
}

# expect TOTALS [TEXT]: runs all the tests that were added.
expect()
{
	PERFMARK_TEST_CASE='' V='' run selftests/run.sh 'host 6.12'
	assert_eq "${out##*$'\n'}" "$1"
	assert_contains "$out" "${2:-}"
	if [[ $1 == *' 0 failed'* ]]; then
		assert_status 0
	else
		assert_status 1
	fi
}

test_cases_are_added_up()
{
	add_test host/one 'echo 1..2; echo ok 1 a; echo ok 2 b'
	add_test host/two 'echo 1..2; echo ok 1 a; echo not ok 2 b; exit 1'
	expect '3 passed, 1 failed, 0 skipped' 'FAIL  host host/two.sh: b'
}

test_a_listed_skip_passes()
{
	add_test host/excused 'echo 1..1; echo "ok 1 may_skip # SKIP"'
	add_test host/pardoned 'echo 1..1; echo "ok 1 may_too # SKIP"'
	expect '0 passed, 0 failed, 2 skipped'
}

test_each_listed_skip_names_a_test_that_exists()
{
	local pattern

	(cd "$PERFMARK_SRC/selftests" && printf '%s\n' */*) >tests
	while read -r _ pattern _; do
		grep -Ex "$pattern" tests || fail "no test matches $pattern"
	done < <(grep '^[^#]' "$PERFMARK_SRC/selftests/expected-skips")
}

test_any_other_skip_fails()
{
	add_test host/excused 'echo 1..1; echo "ok 1 must_run # SKIP"'
	add_test host/excused.sh.not 'echo 1..1; echo "ok 1 may_skip # SKIP"'
	add_test host/whole 'echo "1..0 # SKIP"; exit 4'
	expect '0 passed, 3 failed, 0 skipped' 'unexpected skip of must_run'
}

test_a_short_plan_fails()
{
	add_test host/short 'echo 1..2; echo ok 1 a'
	expect '1 passed, 1 failed, 0 skipped' 'reported 1 of 2 cases'
}

test_a_bad_exit_status_fails()
{
	add_test host/status 'echo 1..1; echo ok 1 a; exit 3'
	expect '1 passed, 1 failed, 0 skipped' 'exit status 3'
}

test_a_sanitizer_report_fails()
{
	add_test host/leak 'echo 1..1; echo ok 1 a; echo "==1==ERROR: LeakSanitizer: leaks" >&2'
	expect '1 passed, 1 failed, 0 skipped' 'a sanitizer reported'
}

test_a_test_that_hangs_times_out()
{
	add_test host/hang '# test-timeout: 1' 'sleep 1000'
	expect '0 passed, 1 failed, 0 skipped' 'timed out'
}

test_a_slow_test_waits_for_test_all()
{
	add_test host/quick 'echo 1..1; echo ok 1 a'
	add_test host/slow '# test-tier: all' 'echo 1..1; echo ok 1 a'
	TIER='' expect '1 passed, 0 failed, 0 skipped'
	TIER=all expect '2 passed, 0 failed, 0 skipped'
}

test_a_kernel_warning_fails()
{
	add_test module/warn 'echo 1..1; echo "<4>WARNING: CPU: 0 planted" >/dev/kmsg; echo ok 1 a'
	expect '1 passed, 1 failed, 0 skipped' 'the kernel warned'
}

test_a_kernel_crash_fails()
{
	add_test module/crash 'echo c >/proc/sysrq-trigger'
	add_test module/never 'echo 1..1; echo ok 1 a'
	run selftests/run.sh 6.12
	assert_status 1
	assert_contains "$out" 'Kernel panic'
	assert_match "$out" '0 passed, [12] failed, 0 skipped$'
}

test_a_guest_that_hangs_times_out()
{
	TIMEOUT=1 run "$PERFMARK_SRC/selftests/vm/boot.sh" 6.12 'sleep 1000'
	assert_status 124
}

test_a_guest_passes_on_its_streams_and_status()
{
	TIMEOUT=300 run "$PERFMARK_SRC/selftests/vm/boot.sh" 6.12 \
		'as_user id -u; echo "it'\''s" >/dev/stderr; sleep 1000 & exit 7'
	assert_status 7
	assert_eq "$out" 65534
	assert_eq "${err##*$'\n'}" "it's"
}

run_tests
