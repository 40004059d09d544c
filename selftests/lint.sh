#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: lint.sh FILE [COMPILER_FLAG...]
#
# Runs the linters for one file, named from the top of the tree.

set -uo pipefail

file=$1
flags=("${@:2}")
status=0

# Advice to use what only the kernel has.
kernel_only=ARRAY_SIZE,CONST_STRUCT,ENOSYS,INCLUDE_LINUX,NAKED_SSCANF,PREFER_FALLTHROUGH
kernel_only+=,PREFER_DEFINED_ATTRIBUTE_MACRO,SSCANF_TO_KSTRTO,STRCPY,STRNCPY,VOLATILE
# A macro of rows for a table cannot have parentheses around it, nor use every column.
kernel_only+=,COMPLEX_MACRO,MACRO_ARG_UNUSED
# It takes the name in PM_SHORT(name, ...) for an argument that has only a type.
kernel_only+=,FUNCTION_ARGUMENTS
# It takes a long double, and a variable with PM_FREE, for the end of the declarations.
kernel_only+=,LINE_SPACING
# A test's strings are data, not messages that someone will search for.
[[ $file != selftests/* ]] || kernel_only+=,MISSING_SPACE,SPLIT_STRING,STRING_FRAGMENTS
# These have C++ templates.
[[ $file != userspace/lib/include/perfmark@(.h|/layout.h) ]] ||
	kernel_only+=,CONSTANT_COMPARISON,INDENTED_LABEL,NEW_TYPEDEFS,SPACING

checkpatch()
{
	perl build/kernel-tools/scripts/checkpatch.pl ${1:+--ignore "$1"} "$file" || status=1
}

tidy()
{
	local target=()

	! grep -q 'build-arch: arm64' "$file" || target=(--target=aarch64-linux-gnu)
	clang-tidy --quiet "$file" -- "${flags[@]}" "${target[@]}" "$@" 2>&1 |
		sed '/^[0-9]* warnings\? generated\.$/d' || status=1
}

# All that a C file's verdict depends on: the linters, their settings, and what it includes.
fingerprint()
{
	local inputs=$file standard=gnu11

	[[ $file != *.cc ]] || standard=gnu++20
	[[ $file == *.h || $file == module/* || $file == selftests/kmod/* ]] ||
		inputs=$(gcc "${flags[@]}" -std=$standard -MM -MG -MT '' "$file" | tr -d '\\:')
	# shellcheck disable=SC2086 # a list of files
	{
		echo "$file" "${flags[@]}"
		stat -Lc '%s %Y' "$(command -v clang-tidy)" build/kernel-tools/scripts/checkpatch.pl
		cat "$0" .checkpatch.conf .clang-tidy selftests/.clang-tidy $inputs 2>&1
	} | sha256sum | cut -d ' ' -f 1
}

# These two linters take most of a run, so a new checkout asks only of what has changed.
passed=
if [[ $file == *.[ch] || $file == *.cc ]]; then
	passed=${PERFMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfmark}/lint/$(fingerprint)
	[[ ! -e $passed ]] || exit 0
fi

case $file in
module/compat.h)
	checkpatch LINUX_VERSION_CODE,CONSTANT_COMPARISON ;;
module/*.[ch] | selftests/kmod/*.[ch])
	checkpatch ;;
*.h)
	checkpatch $kernel_only ;;
*.c)
	checkpatch $kernel_only
	tidy -std=gnu11 ;;
*.cc)
	tidy -std=gnu++20 ;;
*.py)
	MYPYPATH=userspace/python mypy --strict --no-error-summary --cache-dir "build/lint/$file.mypy" \
		"$file" || status=1
	flake8 --max-line-length 100 "$file" || status=1 ;;
*.[1-8])
	mandoc -T lint -W warning "$file" || status=1 ;;
*)
	shellcheck --format gcc "$file" || status=1 ;;
esac
if [[ $passed ]] && ((status == 0)); then
	mkdir -p "${passed%/*}" && : >"$passed"
fi
exit $status
