# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # run sets $out
#
# Reading what "perfmark doctor" says. Source it after lib.sh.

# assert_finds STATUS CAUSE [WRAPPER...]: as an ordinary user. Sets $mend.
assert_finds()
{
	local found="\"status\":\"$1\",[^}]*\"cause\":\"$2\",\"mend\":\"([^\"]+)\""

	run as_user "${@:3}" perfmark doctor --format json
	assert_match "$out" "$found"
	mend=${BASH_REMATCH[1]}
	assert_status "$([[ $1 == problem ]] && echo 1 || echo 0)"
}

# assert_advises COMMAND...: it gives an ordinary user the last mend.
assert_advises()
{
	run as_user "$@"
	assert_contains "$err" "  $mend"
}

# Runs the last mend as it was printed. We are root already.
apply_mend()
{
	eval "${mend//sudo /}"
}

assert_well()
{
	run as_user perfmark doctor
	assert_status 0
	assert_match "$out" 'ok +mark +sent one and read it back$'
}
