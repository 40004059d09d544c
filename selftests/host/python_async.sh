#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Python's spans around await and yield.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

# The interpreter is not sanitized, so its library must not be.
export LD_LIBRARY_PATH=$PERFMARK_SRC/build/lib PYTHONPATH=$PERFMARK_SRC/userspace/python
export PYTHONDONTWRITEBYTECODE=1

# marks: those of the program on standard input, on one line.
marks()
{
	cat >marks.py
	perfmark watch --no-module -- python3 -W error marks.py | meanings | sed 's/^async_//' |
		paste -sd ,
}

test_task_is_in_its_span_for_each_step_and_no_longer()
{
	assert_eq "$(marks <<-'EOF'
		import asyncio, perfmark
		shared = perfmark.span("r", n=7)
		async def handle(turns):
		    with shared:
		        for _ in range(turns): await asyncio.sleep(0)
		        with perfmark.span("parse"): perfmark.text(str(turns))
		    await asyncio.sleep(0)
		async def main(): await asyncio.gather(handle(1), handle(2))
		asyncio.run(main())
	EOF
	)" "$(printf %s 'begin r id=1,arg_int n=7,enter r id=1,leave,' \
		'begin r id=2,arg_int n=7,enter r id=2,leave,' \
		'enter r id=1,begin parse,text 1,end,end r id=1,leave,enter r id=2,leave,' \
		'enter r id=2,begin parse,text 2,end,end r id=2,leave')"
}

test_inner_span_and_child_task_hand_back_to_the_outer_span()
{
	assert_eq "$(marks <<-'EOF'
		import asyncio, contextlib, perfmark
		@contextlib.contextmanager
		def timed():
		    with perfmark.span("inner"): yield
		async def child(): perfmark.text("child")
		@perfmark.span("outer", n=1)
		async def main():
		    with timed(): await child()
		    await asyncio.create_task(child())
		asyncio.run(main())
	EOF
	)" "$(printf %s 'begin outer id=1,arg_int n=1,enter outer id=1,' \
		'begin inner id=2,enter inner id=2,text child,end inner id=2,enter outer id=1,' \
		'leave,enter outer id=1,text child,leave,enter outer id=1,end outer id=1,leave')"
}

test_generators_end_their_own_spans()
{
	cat >marks.py <<-'EOF'
		import perfmark, time
		def steps(name):
		    with perfmark.span(name): yield
		short, long = steps("short"), steps("long")
		next(short), next(long), next(short, 0)
		time.sleep(0.2)
		next(long, 0)
	EOF
	perfmark record --no-module --sample none -- python3 marks.py
	perfmark decode --format json >marks.json
	assert_eq "$(jq -sc 'map(select(.id).id) | [.[0] == .[2], .[1] == .[3]]' marks.json)" '[true,true]'
	perfmark report --format json >report.json
	assert_eq "$(jq -sc 'map(select(.span and .calls) | [.span, .calls]) | sort' report.json)" \
		'[["long",1],["short",1]]'
	assert_eq "$(jq 'select(.span == "long" and .calls).max_ns >= 2e8' report.json)" true
}

run_tests
