# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# KTAP for shell tests. Source this, define functions named test_BEHAVIOUR and
# end with run_tests. Each function runs in a subshell, in an empty directory
# that anyone may write, and fails at the first command that fails. Its output
# is shown only then.

set -u

: "${PERFMARK_SRC:=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")}"
: "${PERFMARK_BUILD:=$PERFMARK_SRC/build}"
: "${PERFMARK_PROGS:=$PERFMARK_BUILD/selftests/progs}"
export PERFMARK_SRC PERFMARK_BUILD PERFMARK_PROGS
# For perfmark and as_user.
PATH=$PERFMARK_BUILD/bin:$PERFMARK_SRC/selftests/lib:$PATH

# fail MESSAGE: ends the test, naming the line of the test file that got here.
fail()
{
	local frame=1

	while [[ ${BASH_SOURCE[frame]} == "${BASH_SOURCE[0]}" ]]; do
		((frame++))
	done
	echo "${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}: $*" >&2
	# The exit of a command substitution could go unnoticed.
	: >"$ktap_dir/failed"
	exit 1
}

# skip REASON: ends the test. It must be listed in selftests/expected-skips.
skip()
{
	echo "$*" >"$ktap_dir/skipped"
	exit 0
}

# run COMMAND...: sets $status, $out and $err, and never fails.
run()
{
	status=0
	"$@" >"$ktap_dir/out" 2>"$ktap_dir/err" || status=$?
	# shellcheck disable=SC2034 # for the tests
	out=$(<"$ktap_dir/out")
	err=$(<"$ktap_dir/err")
}

# assert_status EXPECTED: of the last run.
assert_status()
{
	((status == $1)) || fail "exit status $status, not $1; standard error: $err"
}

# The shell ignores the status of a $(COMMAND) among a function's arguments, and a command
# that fails prints nothing, in which nothing wrong is found. So ktap_on_error leaves a
# note, and an assertion that "" or 0 would satisfy fails on it.
#
# ktap_check_arguments TEST...: TEST says whether this is such an assertion.
ktap_check_arguments()
{
	[[ -s $ktap_dir/unnoticed ]] || return 0
	! test "$@" || fail "nothing to check, after $(<"$ktap_dir/unnoticed")"
	: >"$ktap_dir/unnoticed"
}

# matching GREP_ARGUMENT...: grep, for which finding nothing is no failure.
matching()
{
	grep "$@" || (($? == 1))
}

# assert_eq ACTUAL EXPECTED
assert_eq()
{
	ktap_check_arguments -z "${2//[0 :]}"
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# assert_contains TEXT PART
assert_contains()
{
	ktap_check_arguments -z "$2"
	[[ $1 == *"$2"* ]] || fail "'$2' is not in '$1'"
}

# assert_lacks TEXT PART
assert_lacks()
{
	ktap_check_arguments always
	[[ $1 != *"$2"* ]] || fail "'$2' is in '$1'"
}

# assert_match TEXT EXTENDED_REGEX
assert_match()
{
	ktap_check_arguments -z "$1"
	[[ $1 =~ $2 ]] || fail "'$1' does not match /$2/"
}

# assert_between INTEGER LOWEST HIGHEST
assert_between()
{
	ktap_check_arguments "$1" = 0
	if [[ ! $1 =~ ^-?[0-9]+$ ]] || (($1 < $2 || $1 > $3)); then
		fail "'$1' is not between $2 and $3"
	fi
}

# The seconds that a test waits for anything. perf can need a minute to start on the debug kernel.
patience=60
[[ ${PERFMARK_KERNEL:-} != debug ]] || patience=240

# wait_for COMMAND...: tries COMMAND until it succeeds, or patience runs out.
wait_for()
{
	local deadline=$((SECONDS + patience))

	until "$@"; do
		((SECONDS < deadline)) || fail "timed out waiting for: $*"
		sleep 0.05
	done
}

# defer COMMAND...: runs COMMAND when the test ends, the latest first.
defer()
{
	ktap_deferred="${*@Q}; $ktap_deferred"
}

ktap_clean_up()
{
	local jobs

	set +e
	trap - ERR
	eval "$ktap_deferred"
	jobs=$(jobs -pr)
	# shellcheck disable=SC2086 # a list of pids
	[[ ! $jobs ]] || kill $jobs
}

# ktap_on_error STATUS PLACE COMMAND
ktap_on_error()
{
	echo "$2: status $1 from: $3" >&2
	# The test's own output is a file, and that of a substitution is a pipe.
	[[ ! -p /dev/stdout ]] || echo "status $1 from: $3" >"$ktap_dir/unnoticed"
}

ktap_run()
(
	exec </dev/null &>"$ktap_dir/log"
	ktap_deferred=
	set -eE -o pipefail
	shopt -s inherit_errexit
	trap 'ktap_on_error $? "${BASH_SOURCE[0]##*/}:$LINENO" "$BASH_COMMAND"' ERR
	trap ktap_clean_up EXIT
	cd "$ktap_dir/work"
	"$1"
)

# Runs the test functions in the order of the file; with PERFMARK_TEST_CASE set,
# only those whose names contain it.
run_tests()
{
	local names name number=0 failures=0 result ktap_dir

	mapfile -t names < <(sed -n 's/^test_\([[:alnum:]_]*\)().*/\1/p' "$0" |
		grep -F "${PERFMARK_TEST_CASE:-}")
	printf 'KTAP version 1\n1..%d\n' ${#names[@]}
	for name in "${names[@]}"; do
		number=$((number + 1))
		ktap_dir=$(mktemp -d)
		mkdir -m 777 "$ktap_dir/work"
		chmod 755 "$ktap_dir"
		# Not as a condition, which would switch "set -e" off inside.
		ktap_run "test_$name"
		result=$?
		if ((result)) || [[ -e $ktap_dir/failed ]]; then
			awk '{ print "# " $0 }' "$ktap_dir/log"
			echo "not ok $number $name"
			failures=$((failures + 1))
		elif [[ -e $ktap_dir/skipped ]]; then
			echo "ok $number $name # SKIP $(<"$ktap_dir/skipped")"
		else
			echo "ok $number $name"
		fi
		rm -rf "$ktap_dir"
	done
	((failures == 0))
}
