#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Typed records and their layouts. In a guest, as tools/layouts.sh, they go through the module.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

records=$PERFMARK_BUILD/examples/records
transport=(--no-module)
[[ ! ${PERFMARK_KERNEL:-} ]] || transport=()

record()
{
	perfmark record "${transport[@]}" -B --sample none -- "$@" 2>/dev/null
}

# in_python STATEMENT...: a command for record().
in_python()
{
	LD_LIBRARY_PATH=$PERFMARK_SRC/build/lib PYTHONPATH=$PERFMARK_SRC/userspace/python \
		record /usr/bin/python3 -BS -c "$(printf '%s\n' 'import os, struct, perfmark as p' "$@")"
}

test_the_examples_fields_are_read_back_by_name()
{
	record "$records"
	assert_eq "$(perfmark decode | meanings | sed -n '11p; $p')" \
		$'record io lba=1003 len=8192 op=write load=0.3 queues=[1,-1]\ncounter hit rate=0.75'
	assert_contains "$(perfmark decode --format json | sed -n 2p)" \
		'"name":"io","fields":{"lba":1000,"len":4096,"op":"read","load":0,"queues":[1,-1]}'
	assert_contains "$(perfmark info --format json)" '"marks":25,'
}

test_report_selectors_and_the_timeline_read_them_too()
{
	record "$records"
	assert_eq "$(perfmark report --show records | tr -s ' ')" \
		'RECORD TYPE FIELD COUNT MIN MEAN MAX LAST
io 0x5a170001 8 - - - -
io 0x5a170001 lba 8 1000 1003.5 1007 1007
io 0x5a170001 len 8 4096 6144.0 8192 8192
io 0x5a170001 load 8 0 0.35 0.7 0.7
io 0x5a170001 queues 16 -1 0.0 1 -1'
	assert_match "$(perfmark report --show counters)" 'hit rate +1 +0.75 +0.75 +0.75 +0.75$'
	assert_match "$(perfmark report --where op=write --group-by len)" $'\ntransfer len=8192 +2 '
	perfmark filter --where load=0.3 --where 'queues[1]<0' -o one.data 2>/dev/null
	assert_match "$(perfmark export -i one.data --format csv | tail -n +2)" \
		'^"transfer",[^ ]*,1003,8192,"write",0.3,1,-1$'
	perfmark export --format chrome --stacks none -o out.json
	assert_eq "$(grep -c '"name":"io".*"args":{"lba":100.,"len"' out.json)" 8
	assert_contains "$(<out.json)" '"args":{"value":0.75}'
}

test_a_recording_of_only_slow_spans_keeps_the_layouts()
{
	perfmark record "${transport[@]}" -B --sample none --span transfer --where lba=1003 \
		--longer-than 1ns --around 1ns -- "$records" 2>/dev/null
	assert_eq "$(perfmark decode | meanings | matching ^record)" \
		'record io lba=1003 len=8192 op=write load=0.3 queues=[1,-1]'
}

test_two_programs_may_give_one_type_different_layouts()
{
	record sh -c "$records & $PERFMARK_PROGS/stamped records </dev/null >/dev/null; wait"
	assert_eq "$(perfmark decode | awk '$4 == "record" { print $5 }' | sort | uniq -c | xargs)" \
		'8 io 1 line'
}

test_python_gives_layouts_and_fractions_and_misfits_are_counted()
{
	in_python 'p.layout(0x1234, "two words op:u8 at:f64 tag:char[3] v:i16[2]")' \
		'p.write(0x1234, struct.pack("Bd3s2h", 7, float("nan"), b"a\n", -1, 2))' \
		'p.write(0x1234, b"ab")' 'p.write(0x99999, b"\1\0\0\0")' \
		'p.counter("load", 0.1)' 'p.text("C|1|atrace|-2.5e-1")' \
		'p.write(14, b"0x77777=bad x:u7")'
	run perfmark decode --type '0x99999=mine n:u32' --type '0x1234=unused n:u16'
	assert_eq "$(meanings <<<"$out")" 'record two words op=7 at=nan tag=a\n v=[-1,2]
data type=0x1234 6162 [malformed]
record mine n=1
counter load=0.1
counter atrace=-0.25
layout 0x77777=bad x:u7 [malformed]'
	assert_contains "$err" '2 marks did not fit a layout'
	assert_eq "$(perfmark decode --format json 2>/dev/null | jq -r '.fields.at // empty')" nan
	assert_eq "$(perfmark report --type '0x99999=mine n:u32' --show records 2>/dev/null |
		tr -s ' ' | grep -E 'mine|malformed| at ')" 'mine 0x99999 1 - - - -
mine 0x99999 n 1 1 1.0 1 1
two words 0x1234 at 0 - - - -
two words(malformed) 0x1234 1 - - - -'
}

test_a_wrong_type_option_names_its_cause()
{
	local layout cause

	while IFS='|' read -r layout cause; do
		run perfmark decode -i "$PERFMARK_SRC/selftests/recordings/direct.perf" --type "$layout"
		assert_status 2
		assert_contains "$err" "$cause"
	done <<-'END'
	io lba:u64|must begin with a type
	5a170001=io lba:u64|must begin with a type
	7=io lba:u64|from 256
	256=lba:u64|a name must follow
	256=io|no fields
	256=io lba:u65|'lba:u65' is no field
	256=io lba:u8[0]|is no field
	256=io lba:char[4|is no field
	256=io a:u8 a:u8|two fields are called 'a'
	256=io a:u64[9999]|do not fit
	256=io size=2 a:u32|do not fit
	END
}

run_tests
