# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # variables for the tests
#
# For the tests of triggers.

# shellcheck source=selftests/lib/counting.sh
source "$(dirname "${BASH_SOURCE[0]}")/counting.sh"

unaware=$PERFMARK_PROGS/unaware
unaware_static=$PERFMARK_PROGS/unaware_static
# The workloads are not sanitized, so what is loaded into them must not be.
[[ $PERFMARK_BUILD != */asan ]] ||
	export PERFMARK_PRELOAD=$PERFMARK_SRC/build/lib/perfmark/libperfmark-preload.so

# faults ARGUMENT...: perfmark stat counts page faults, and must succeed.
faults()
{
	stat_json -e page-faults:u "$@"
	assert_status 0
}

# windows: "CALLS:VALUE ..." for the spans in counts.json. No jq, which is slow in a guest.
windows()
{
	local line found=()

	while read -r line; do
		[[ $line =~ \"span\":\" && $line =~ \"calls\":([0-9]+) ]] || continue
		found+=("${BASH_REMATCH[1]}")
		[[ ! $line =~ \"value\":([0-9a-z]+) ]] || found[-1]+=:${BASH_REMATCH[1]}
	done <counts.json
	echo "${found[*]}"
}

# Listens on the loopback ports $first and $second until the test ends.
start_listeners()
{
	mkfifo ports hold
	"$unaware" listen >ports <>hold &
	read -r first second <ports
}

# start_server [COMMAND...]: "unaware server", under COMMAND. Its job is $server.
start_server()
{
	mkfifo requests answers
	"$@" "$unaware" server <requests >answers &
	server=$!
	exec 7>requests 8<answers
	expect_answer ready
}

expect_answer()
{
	local answer=

	read -rt "${patience:?}" answer <&8 || :
	assert_eq "$answer" "$1"
}

# The server starts four threads, each of which calls copy_rows() and getppid().
ask_server()
{
	echo >&7
	expect_answer "done"
}

stop_server()
{
	exec 7>&-
	assert_eq "$(cat <&8)" ""
}

# tracers PID: the tracers of its threads, each once; 0 stands for none.
tracers()
{
	awk '/^TracerPid:/ && !seen[$2]++ { print $2 }' /proc/"$1"/task/*/status
}

is_untraced()
{
	[[ $(tracers "$1") == 0 ]]
}

has_ended()
{
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
