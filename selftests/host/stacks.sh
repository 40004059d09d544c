#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The stacks of stock perf: whole or marked, the right way up, and of the right build.
# shellcheck disable=SC2119 # write_folded needs no options

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

record()
{
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip 'perf events are not allowed'
	perf record -q --no-bpf-event --user-callchains -e cpu-clock:u -F 200 -g "$@"
}

test_a_deep_stack_is_marked_as_cut_and_a_shallow_one_is_not()
{
	local how

	for how in fp dwarf,4096; do
		record -B -N --call-graph $how -- sh -c "$burner 3; $burner 300"
		write_folded
		assert_between "$(share 'main;down;down;down;down;hot ')" 10 90
		assert_between "$(share '^.truncated.;.*down;hot ')" 10 90
		assert_eq "$(matching -F hot folded | matching -Ev '^.truncated.;|main;')" ''
		assert_eq "$(matching '^.truncated.*main;' folded)" ''
	done
}

# Each child has had the shell's C library before its own, at a lower or a higher address.
test_stacks_are_unwound_after_an_exec()
{
	record -B -N --call-graph dwarf -- sh -c "for i in 1 2 3 4 5 6; do $burner; done"
	write_folded
	assert_contains "$(<folded)" 'main;down;hot '
	assert_eq "$(matching -F ';hot ' folded | matching -v '^_start;')" ''
}

test_perfconfig_changes_no_stack()
{
	record -B -N -- "$burner"
	write_folded
	assert_contains "$(<folded)" 'main;down;hot '
	printf '[call-graph]\n\torder = caller\n' >.perfconfig
	HOME=$PWD perfmark export --format folded | diff folded -
}

test_a_packed_recording_has_its_names_without_the_programs_or_the_cache()
{
	local recorder

	make_other_build
	for recorder in record 'perfmark record --no-module' 'perfmark record --no-module --call-graph dwarf'; do
		mkdir server
		cp "$burner" server/app
		HOME=$PWD/server $recorder -- server/app
		# A deploy comes between the recording and the packing.
		rm server/app
		cp other server/app
		HOME=$PWD/server perfmark pack -o night
		tar cf night.tar night
		rm -rf night server perf.data
		tar xf night.tar
		assert_contains "$(perfmark export -i night --format folded)" 'main;down;hot '
		assert_contains "$(perf --buildid-dir night/.debug report -i night --stdio)" hot
		mv night/data perf.data
		assert_lacks "$(perfmark export --format folded)" hot
		rm -r night
	done
	run perfmark pack -o night
	assert_match "$err" 'server/app is left out.*could not be found'
	run perfmark pack -o night
	assert_status 1
}

test_two_builds_at_one_path_each_have_their_own_names()
{
	make_other_build
	perf buildid-cache -a "$burner,other"
	record --buildid-mmap -- sh -c "cp $burner app; ./app; rm app; cp other app; ./app 1"
	write_folded
	assert_between "$(share 'main;down;hot ')" 10 90
	assert_between "$(share 'main;down;down;wrong ')" 10 90
	assert_eq "$(weight_of folded 'main;down;(wrong|down;hot) ')" 0
}

test_a_file_replaced_under_stock_perf_gives_no_names_rather_than_wrong_ones()
{
	make_other_build
	cp "$burner" app
	record -- sh -c "./app; cp other new; mv new app"
	write_folded
	assert_lacks "$(<folded)" wrong
	assert_between "$(share '(hot|.app.) ')" 10 100

	record -B -N -- ./app
	write_folded
	assert_between "$(share 'down;wrong ')" 10 100
	cp "$burner" app
	write_folded
	assert_lacks "$(<folded)" hot
}

run_tests
