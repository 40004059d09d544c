# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Recording marks with stock perf and reading them back. Source it after lib.sh.

# shellcheck disable=SC2034 # for the tests
marker=$PERFMARK_PROGS/marker
direct=perfmark/mark/
buffered=perfmark/mark,buffered=1/
tracepoint=perfmark:mark
# Build ids and BPF events cost seconds under emulation, and no mark needs them.
quick_record=(perf record -q --no-buildid --no-buildid-cache --no-bpf-event)

# What "marker kinds" makes, as meanings prints it.
each_kind='text hello 42
begin outer
arg_int rows=-7
arg_str table=users
begin outer
end
end
async_begin request id=18446744073709551615
async_enter request id=18446744073709551615
async_leave
async_end request id=18446744073709551615
counter depth=3
data type=0x10000 0001fe
text heavy [weight 4096]'

# meanings: filters the lines of decode or watch, dropping time and thread, and what an end closes.
meanings()
{
	cut -d ' ' -f 4- | sed -E 's/^end .* duration_ns=[0-9]+/end/; s/ duration_ns=[0-9]+//'
}

# decoded FILE: the meanings of a recording, which must give no warning.
decoded()
{
	perfmark decode -i "$1" 2>decode.err | meanings
	[[ ! -s decode.err ]] || fail "decode said: $(<decode.err)"
}

# json_number TEXT KEY: the first value of KEY. jq takes a second to start in a guest.
json_number()
{
	[[ $1 =~ \"$2\":(-?[0-9]+) ]] || fail "no number '$2' in '$1'"
	echo "${BASH_REMATCH[1]}"
}

# assert_counted FILE THREADS N: FILE is all of "marker count THREADS N", in time order.
assert_counted()
{
	assert_eq "$(awk '$1 < time || $6 != seen[$5]++ { wrong++ } { time = $1 }
			  END { print NR, wrong + 0 }' "$1")" "$(($2 * $3)) 0"
}
