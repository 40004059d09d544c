#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Nothing public is without its page, and bash completes what --help says.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

man=$PERFMARK_SRC/Documentation/man

# shellcheck source=userspace/package/completions/perfmark
source "$PERFMARK_SRC/userspace/package/completions/perfmark"

# commands [COMMAND]: those that its --help lists.
commands()
{
	_perfmark_parts "$(perfmark "$@" --help)"
}

# completed WORD...: what bash offers for the last of them.
completed()
{
	COMP_WORDS=(perfmark "$@") COMP_CWORD=$#
	_perfmark || true
	echo "${COMPREPLY[*]}"
}

test_every_exported_call_has_a_page_that_names_it()
{
	local call missing=() count=0

	# The others are what the inline calls are made of.
	while read -r call; do
		grep -qsw "$call" "$man/$call.3" || missing+=("$call")
		count=$((count + 1))
	done < <("$PERFMARK_SRC/selftests/abi/dump.sh" symbols | cut -d @ -f 1 |
		grep -vE '^perfmark_(do_.*|page)$')
	assert_eq "${missing[*]}" ''
	assert_between $count 40 1000
}

test_every_command_has_a_page_that_the_main_one_lists()
{
	local command missing=()

	assert_eq "$(commands | wc -l)" "$(grep -c '^int cmd_' "$PERFMARK_SRC/userspace/cli/ui/cli.h")"
	for command in $(commands); do
		[[ -f $man/perfmark-$command.1 ]] || missing+=("perfmark-$command.1")
		grep -qF "perfmark\\-$command (1)" "$man/perfmark.1" || missing+=("$command in perfmark.1")
	done
	assert_eq "${missing[*]}" ''
}

test_every_help_has_an_example()
{
	local command part

	for command in '' $(commands); do
		for part in '' ${command:+$(commands "$command")}; do
			# shellcheck disable=SC2086 # either may be nothing
			assert_match "$(perfmark $command $part --help)" \
				$'\nExamples?:\n  .*perfmark '"$command"
		done
	done
}

test_completion_offers_commands_options_and_values()
{
	assert_eq "$(completed '')" "$(commands | xargs)"
	assert_eq "$(completed d)" 'diff decode doctor'
	assert_eq "$(completed doctor --)" '--help --format'
	assert_eq "$(completed watch --a)" '--all-cpus'
	assert_eq "$(completed time c)" 'convert'
	assert_eq "$(completed time now --s)" '--sync'
	assert_eq "$(completed watch --direct --format '')" 'text json'
	assert_eq "$(completed stat --format = c)" 'csv'
	assert_eq "$(completed record --call-graph '')" 'fp dwarf lbr none'
	assert_contains " $(completed watch -p '') " " $$ "
}

test_completion_leaves_files_and_the_watched_command_to_bash()
{
	assert_eq "$(completed decode -i '')" ''
	assert_contains "$(completed record -- whoam)" whoami
	assert_eq "$(completed record -- ls --)" ''
}

run_tests
