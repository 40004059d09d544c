#!/bin/bash
# SPDX-License-Identifier: MIT
#
# From a program through stock perf to perfmark decode.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
. "$(dirname "$0")/../lib/marks.sh"

test_ordinary_user_records_the_same_marks_in_the_same_order_on_both_paths()
{
	local event expected

	expected=$each_kind$'\ntext main\ntext thread\ntext child\n'$(seq -f 'text %g' 0 299)
	for event in "$direct" "$buffered"; do
		as_user "${quick_record[@]}" -R -e "$event" -- \
			sh -c "$marker kinds && $marker family && $marker relay 3 300"
		assert_eq "$(decoded perf.data)" "$expected"
	done
	run perfmark decode --format json
	assert_contains "$out" '"source":"buffered"'
	assert_eq "$(grep -E '"text":"(main|thread|child)"' <<<"$out" | grep -o '"tid":[0-9]*' |
		sort -u | wc -l)" 3
}

test_each_listener_gets_one_sample_a_mark_whatever_the_rate_with_perfs_own_time()
{
	as_user "${quick_record[@]}" -R -e "$direct" -F 1 -o rate.data -- \
		"${quick_record[@]}" -R -e "$direct" -c 1000 -- "$marker" count 1 200
	assert_match "$(perfmark info --format json)" '"samples":200,"marks":200,"lost":0,'
	perfmark decode -i rate.data >marks
	assert_counted marks 1 200
	assert_eq "$(perf script -f -i rate.data --ns -F time | tr -d ' :' | uniq)" \
		"$(cut -d ' ' -f 1 marks | uniq)"
}

test_sample_has_the_stack_of_the_caller()
{
	as_user "${quick_record[@]}" -R -g --user-callchains -e "$direct" -- "$marker" kinds
	assert_eq "$(decoded perf.data)" "$each_kind"
	assert_eq "$(perf script -f -F ip,sym | grep -c ' mark_each_kind$')" 14
}

test_perf_stat_counts_marks()
{
	as_user perf stat -x , -o counts -e "$direct" -e "$(perfmark events mark,buffered)" -- \
		"$marker" count 3 100
	assert_eq "$(grep -c '^300,' counts)" 2
}

test_payloads_up_to_the_largest_arrive_whole()
{
	as_user "${quick_record[@]}" -R -e "$buffered" -- "$marker" sizes
	assert_eq "$(decoded perf.data | awk '{ print length($3) / 2, $3 ~ /^(ab)*$/ }' | xargs)" \
		'0 1 1 1 32767 1 32768 1'
}

test_recorder_attached_with_p_gets_the_marks_made_meanwhile()
{
	local pid

	mkfifo -m 666 in out
	as_user sh -c "echo \$\$ >pid; exec $marker echo <in >out" &
	exec 3>in 4<out
	echo before >&3
	read -r <&4
	pid=$(<pid)
	as_user "${quick_record[@]}" -R -e "$buffered" -p "$pid" -- \
		sh -c 'echo during >in; read -r line <out'
	echo after >&3
	exec 3>&-
	wait
	assert_eq "$(decoded perf.data)" 'text during'
}

# One system-wide recording, because perf takes seconds to start one.
test_root_records_everyone_and_the_pid_1_of_two_containers_stay_apart()
{
	local mark='echo one >/dev/perfmark'

	"${quick_record[@]}" --synth no -a -R -e "$direct" -- sh -c "
		setpriv --reuid 65534 sh -c 'echo user >/dev/perfmark'
		unshare -pf sh -c '$mark; unshare -pf sh -c \"$mark\"; true'"
	run perfmark decode
	assert_eq "$(meanings <<<"$out" | xargs)" 'text user text one text one'
	assert_eq "$(grep -o ' sh [0-9]*/[0-9]*(1/1) ' <<<"$out" | sort -u | wc -l)" 2
	assert_eq "$(perfmark decode --format json | grep -o '"ns_pid":1,.*"pidns":[0-9]*' |
		sort -u | wc -l)" 2
}

test_echo_and_atrace_text_are_decoded_from_a_pipe()
{
	# shellcheck disable=SC2016 # for the inner shell
	as_user "${quick_record[@]}" -R -e "$direct" -o - -- sh -c '
		for text in hello "B|594|draw" "C|594|depth|3" "E|594" "S|594|load|7" \
			"F|594|load|7" "I|594|vsync" E; do
			echo "$text" >/dev/perfmark
		done' | decoded - >marks
	assert_eq "$(paste -s -d , marks)" \
		'text hello,begin draw,counter depth=3,end,async_begin load id=7,async_end load id=7,instant vsync,end'
}

test_recording_without_raw_data_gets_the_command_that_works()
{
	as_user "${quick_record[@]}" -e "$direct" -- "$marker" kinds
	run perfmark decode
	assert_status 1
	assert_contains "$err" 'without -R'
	assert_contains "$err" 'perf record -R -e perfmark/mark/ --'
}

run_tests
