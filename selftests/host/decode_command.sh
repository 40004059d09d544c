#!/bin/bash
# SPDX-License-Identifier: MIT
#
# decode, info and events on files, and the conventions of every command.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/../lib/lib.sh"

recordings=$PERFMARK_SRC/selftests/recordings

test_committed_recordings_decode_the_same_for_ever()
{
	local file count=0

	for file in "$recordings"/*.perf; do
		[[ $file != */unmarked.perf ]] || continue
		perfmark decode -i "$file" --all --format json >actual
		# A later version may add keys, but not change these.
		assert_eq "$(wc -l <actual)" "$(wc -l <"${file%.perf}.jsonl")"
		jq -en --slurpfile new actual --slurpfile old "${file%.perf}.jsonl" \
			'[$new, $old] | transpose | all(.[0] + .[1] == .[0])' >/dev/null ||
			fail "${file##*/}: $(diff actual "${file%.perf}.jsonl")"
		count=$((count + 1))
	done
	assert_between $count 5 100
}

# Each is half a second of a process that slept throughout, which only the extent tells.
test_extent_of_each_release_gives_a_sleep_that_left_no_record()
{
	local file

	for file in "$recordings"/extent-0.{1,2}.perf; do
		assert_match "$(perfmark report -i "$file")" 'sleep +[0-9]+ +[0-9]+ +1 +0 ns +5[0-9]{2} ms'
	done
}

test_committed_recordings_keep_their_spans()
{
	local calls='select(.span) | "\(.span) \(.calls)"'

	# Release 0.1 recorded a kernel routine's calls as the samples of two tracepoints.
	assert_eq "$(perfmark report -i "$recordings/kfunc-0.1.perf" --format json | jq -r "$calls")" \
		'kfunc:__x64_sys_getppid 7'
	assert_eq "$(perfmark report -i "$recordings/kept.perf" --format json | jq -r "$calls" | xargs)" \
		'request 11 parse 10'
}

test_others_recordings_give_their_sample_counts()
{
	local file samples count=0

	[[ ${PERFMARK_TEST_DATA:-} ]] || skip 'PERFMARK_TEST_DATA is not set'
	while read -r file samples; do
		run perfmark info --format json -i "$PERFMARK_TEST_DATA/$file"
		assert_status 0
		assert_contains "$out" "{\"samples\":$samples,\"marks\":0,"
		assert_contains "$out" '"damaged":0,"cut_off":false'
		count=$((count + 1))
	done < <(tail -n +2 "$PERFMARK_TEST_DATA/expected.tsv")
	assert_between $count 1 10000
}

# Each thread's weight. A tracepoint is no profile unless it is asked for.
test_others_recordings_have_the_shares_that_perf_reports()
{
	local file event

	[[ ${PERFMARK_TEST_DATA:-} ]] || skip 'PERFMARK_TEST_DATA is not set'
	while read -r file _; do
		file=$PERFMARK_TEST_DATA/$file
		# The installed perf may be too old for it.
		perf report -f -i "$file" --stdio --no-group --no-branch-stack --no-children \
			-g none -s pid -F period,pid >shares 2>/dev/null || continue
		grep -q '^# Samples' shares || continue
		event=$(perfmark info -i "$file" --format json 2>/dev/null |
			jq -r 'first(.events[] | select(.samples > 0)).event')
		awk '/^# Samples/ && found { exit }
		     /^ +[0-9]+ / { found = 1; sum[$2 + 0] += $1 }
		     END { for (tid in sum) printf "%d %.0f\n", tid, sum[tid] }' shares | sort >expected
		[[ $event == *:*_* ]] || event=
		perfmark export -i "$file" --format folded --by-thread ${event:+--event "$event"} |
			sed -E 's/^[^;]*-([0-9]+);.* /\1 /' |
			awk '{ sum[$1] += $2 } END { for (tid in sum) printf "%d %.0f\n", tid, sum[tid] }' |
			sort >got
		diff expected got || fail "in $file"
		echo "$file" >>compared
	done < <(tail -n +2 "$PERFMARK_TEST_DATA/expected.tsv")
	assert_between "$(wc -l <compared)" 1 10000
}

test_file_reads_the_same_from_standard_input()
{
	local file=$recordings/tracepoint.perf expected

	expected=$(perfmark decode -i "$file")
	assert_contains "$expected" 'text hello 42'
	assert_eq "$(perfmark decode -i - <"$file")" "$expected"
	assert_eq "$(gzip <"$file" | zcat | perfmark decode -i -)" "$expected"
	cp "$file" perf.data
	assert_eq "$(perfmark decode)" "$expected"
}

test_info_gives_the_counts_in_text_and_json()
{
	run perfmark info -i "$recordings/direct.perf"
	assert_status 0
	assert_match "$out" $'clock     sched\n.*samples   17\nmarks     17\nlost      0\n'
	assert_match "$out" ' 17 +17 +0  perfmark/mark/'
	assert_eq "$(perfmark info -i "$recordings/lossy.perf" --format json | jq '.marks + .lost')" 300
}

test_snapshots_and_sleeps_are_no_marks_and_print_only_on_request()
{
	local file=$recordings/buffered.perf

	assert_eq "$(perfmark decode -i "$file" | wc -l)" 23
	assert_contains "$(perfmark info -i "$file" --format json)" '"marks":23,'
	assert_match "$(perfmark decode -i "$file" --all)" ' snapshot .* real_ns=[0-9]{19} '
	assert_match "$(perfmark decode -i "$recordings/sleep.perf" --all)" \
		' sleep interruptible blocked_ns=[0-9]{8,} '
}

test_example_in_the_manual_builds_against_the_shared_library_as_c_and_cxx()
{
	local compiler libraries=$PERFMARK_SRC/build/lib

	sed '1,/^\.EX/d; /^\.EE/,$d; s/\\&//; s/\\-/-/g; s/\\e/\\/g' \
		"$PERFMARK_SRC/Documentation/man/perfmark_reader_open.3" >example.c
	cp "$recordings/direct.perf" perf.data
	for compiler in 'gcc -std=c99' 'g++ -x c++'; do
		$compiler -Wall -Wextra -Werror -I"$PERFMARK_SRC/userspace/decode/include" example.c \
			-L"$libraries" -lperfmark-decode
		assert_eq "$(LD_LIBRARY_PATH=$libraries ./a.out)" $'outer\nouter'
	done
}

test_recording_without_our_event_gets_the_command_that_works()
{
	run perfmark decode -i "$recordings/unmarked.perf"
	assert_status 1
	assert_contains "$err" 'perf record -R -e perfmark/mark/ --'
	run perfmark info -i "$recordings/unmarked.perf"
	assert_status 0
}

test_unreadable_input_is_named_with_its_cause()
{
	local case

	: >empty
	echo 'not a recording at all' >text
	gzip <"$recordings/direct.perf" >packed
	mkdir folder
	for case in 'absent: No such file' 'empty: empty' 'text: not a perf.data' \
		'packed: compressed with gzip' 'folder: a directory'; do
		run perfmark decode -i "${case%%:*}"
		assert_status 1
		assert_eq "$out" ''
		assert_contains "$err" "perfmark decode: $case"
	done
	run perfmark info -i $'bad\e[2Jname'
	assert_contains "$err" 'bad\x1b[2Jname'
}

test_wrong_usage_exits_with_2()
{
	local words

	for words in '' nonsense --nonsense 'decode --nonsense' 'decode -i' 'decode extra' \
		'info --format xml' watch 'watch -p 0' 'watch -p 1x' 'watch -a -p 1' \
		'events nonsense' 'events gate,id=64' 'events mark,id=1'; do
		# shellcheck disable=SC2086 # several words
		run perfmark $words
		assert_status 2
		assert_eq "$out" ''
		assert_contains "$err" --help
	done
}

test_every_command_has_help_with_an_example()
{
	local command

	assert_match "$(perfmark --version)" '^perfmark [0-9]+\.[0-9]+\.[0-9]+$'
	for command in $(perfmark --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		assert_match "$(perfmark "$command" --help)" "^Usage: perfmark $command.*Example"
	done
	assert_eq "$(perfmark help decode)" "$(perfmark decode -h)"
}

test_closed_pipe_is_quiet_and_a_full_disk_is_not()
{
	mkfifo pipe
	# shellcheck disable=SC2094 # the reader is there only to let the writer open
	exec 3<>pipe 4>pipe 3<&-
	perfmark decode -i "$recordings/direct.perf" >&4 2>err
	assert_eq "$(<err)" ''
	run sh -c 'exec "$@" >/dev/full' sh perfmark decode -i "$recordings/direct.perf"
	assert_status 1
	assert_contains "$err" 'No space left on device'
}

# spelled VERSION EVENT
spelled()
{
	printf '#!/bin/sh\necho "perf version %s"\n' "$1" >perf
	chmod +x perf
	PATH=$PWD:$PATH perfmark events "${@:2}"
}

test_events_are_spelled_for_the_installed_perf()
{
	assert_eq "$(spelled 6.1.187 gate,id=3)" 'perfmark/gate,id=3/'
	assert_eq "$(spelled 6.12.122 gate)" '28781:1/name=gate/'
	assert_eq "$(spelled 7.3 perfmark/gate,id=3/)" "28781:$((3 << 16 | 1))/name=gate/"
	assert_eq "$(spelled unknown clock,interval_ms=10)" '28781:2/config1=10,name=clock/'
	assert_eq "$(spelled 7.3 wake,threshold_us=5,below_us=9)" '28781:5/config1=5,config2=9,name=wake/'
	assert_eq "$(spelled 7.3 '{perfmark/gate,id=1/,faults,perfmark/mark/}:u,cs')" \
		"{28781:$((1 << 16 | 1))/name=gate/,faults,28781:0/name=mark/}:u,cs"
	assert_eq "$(spelled 7.3 --format json | jq -r .event | xargs)" \
		'perfmark/mark/ perfmark/mark,buffered=1/ perfmark/clock/ perfmark/raw_time/ perfmark/sleep/ perfmark/wake/ perfmark/gate/ perfmark:mark'
}

test_filter_keeps_every_span_of_real_recordings()
{
	local file rows='select(.calls > 0) | [.span, .calls, .total_ns, .self_ns]'

	for file in buffered compressed-pipe container direct lossy tracepoint; do
		file=$PERFMARK_SRC/selftests/recordings/$file.perf
		perfmark report -i "$file" --format json | jq -c "$rows" >all
		[[ -s all ]] || continue
		perfmark filter -i "$file" -o out.data --span '*'
		assert_eq "$(perfmark report -i out.data --format json | jq -c "$rows")" "$(<all)"
		assert_eq "$(perfmark decode -i out.data --format json | matching -c after_gap)" \
			"$(perfmark decode -i "$file" --format json | matching -c after_gap)"
		perfmark export -i out.data --format chrome --stacks none | jq -e .traceEvents[0]
		# The host's perf is older than some of them.
		! perf script -i "$file" >/dev/null || perf script -i out.data >>samples
	done
	assert_between "$(wc -l <samples)" 10 1000000
}

run_tests
