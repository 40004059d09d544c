#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The stacks of perfmark record: as long as their spans, and named from the build that ran.
#
# test-kernels: 6.12 newest

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/profiles.sh
source "$(dirname "$0")/../lib/profiles.sh"

test_throttled_time_is_a_frame_and_the_stacks_add_up_to_the_span()
{
	local limit=/proc/sys/kernel/perf_event_max_sample_rate
	local percent=/proc/sys/kernel/perf_cpu_time_max_percent

	# The limit can be set only while the kernel may lower it too.
	defer sh -c "echo $(<$limit) >$limit; echo $(<$percent) >$percent"
	echo 99 >$percent
	"${perfmark_record[@]}" --sleep -F 2000 -- sh -c "echo 250 >$limit; exec $burner half"
	write_folded --stacks both --span work
	assert_between "$(share '^work;.throttled. ')" 1 99
	assert_between $((1000 * $(weight_of folded .) /
		$(perfmark report --format json | jq .total_ns))) 995 1005
}

# assert_names_from_the_build_that_ran COMMAND: it runs the burner, and leaves ./other at its path.
assert_names_from_the_build_that_ran()
{
	make_other_build
	perfmark record --no-bpf-event --all-user -F 200 -- "$@"
	write_folded --span work
	assert_between "$(share '^work;.*main;down;hot ')" 10 100
	assert_lacks "$(<folded)" wrong
}

test_a_program_in_a_container_keeps_its_names()
{
	mkdir root
	ln -s ../other root/app
	assert_names_from_the_build_that_ran \
		unshare -m sh -c "mount -t tmpfs none root; cp $burner root/app; exec root/app"
}

test_a_program_that_is_replaced_during_the_recording_keeps_its_names()
{
	cp "$burner" app
	assert_names_from_the_build_that_ran sh -c './app; rm app; cp other app'
}

test_a_library_that_is_removed_after_the_recording_keeps_its_names()
{
	export HOME=$PWD
	cp "$(ldd "$burner" | awk '/libc.so/ { print $3 }')" .
	perfmark record --no-bpf-event -F 200 -- env LD_LIBRARY_PATH="$PWD" "$burner" kernel
	rm libc.so.6
	write_folded --span work
	assert_between "$(share ';_*(GI___libc_)?read;.*vfs_read')" 10 100
	assert_match "$(find .debug -name kallsyms -size +100k)" kallsyms
}

run_tests
