#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The rules of Documentation/architecture.md that the include paths cannot enforce.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

# objects FOLDER...: those of today's sources in these folders of userspace/.
objects()
{
	(cd "$PERFMARK_SRC/userspace" && find "$@" -name '*.c') |
		sed "s,^,$PERFMARK_BUILD/obj/userspace/,; s/c$/o/"
}

# uses OBJECT...: a line "USER OWNER" wherever one of them has a symbol that another defines.
# What preload/calls.c defines stands in for libc, which is what the others mean.
uses()
{
	nm -AgP "$@" | awk '
		{ sub(/:$/, "", $1) }
		$3 == "U" { wanted[$1, $2] }
		$3 != "U" && $1 !~ /preload.calls.o$/ { owner[$2] = $1 }
		END {
			for (pair in wanted)
				if (split(pair, part, SUBSEP) && part[2] in owner)
					print part[1], owner[part[2]]
		}' | sort -u
}

# shellcheck disable=SC2046 # lists of files
test_user_space_has_no_circle_of_calls_between_files()
{
	uses $(objects base counters lib decode analysis export preload trigger cli) >edges
	assert_contains "$(<edges)" "analysis/pass.o $PERFMARK_BUILD/obj/userspace/analysis/spans.o"
	tsort edges >/dev/null
}

test_each_file_of_the_module_uses_only_those_before_it()
{
	local order

	order=$(sed -n '/^perfmark-y/,/)$/p' "$PERFMARK_SRC/Kbuild" | grep -o '[a-z_]*\.o')
	cd "$("$PERFMARK_SRC/selftests/vm/modules.sh" 6.12)/module"
	# shellcheck disable=SC2086 # a list of files
	uses $order >"$OLDPWD/edges"
	cd -
	assert_contains "$(<edges)" 'main.o pmu.o'
	assert_eq "$(awk 'NR == FNR { place[$1] = NR; next } place[$1] < place[$2]' - edges \
		<<<"$order")" ''
}

test_no_folder_has_more_than_20_c_files()
{
	cd "$PERFMARK_SRC"
	assert_eq "$(find module userspace -name '*.c' -printf '%h\n' | sort | uniq -c |
		awk '$1 > 20')" ''
}

# lib/environment.c is the library's own command line: it answers the PERFMARK_ variables.
# shellcheck disable=SC2046 # lists of files
test_only_the_command_prints_or_exits()
{
	local calls='stdout|stderr|(__)?v?d?printf(_chk)?|puts|putchar|perror|exit|errx?|warnx?|error'

	nm -AuP $(objects base counters lib decode analysis export trigger) >undefined
	assert_eq "$(matching -E ": ($calls) U" undefined | matching -v lib/environment.o)" ''
}

# shellcheck disable=SC2046 # lists of files
test_reading_and_analysis_run_no_program()
{
	nm -AuP $(objects decode analysis export) >undefined
	assert_eq "$(matching -E ': (v?fork|exec[lv]p?e?|posix_spawnp?|popen|system) U' undefined)" ''
}

test_the_command_leaves_a_readers_fields_alone()
{
	assert_eq "$(matching -rn 'reader->' "$PERFMARK_SRC/userspace/cli")" ''
}

run_tests
