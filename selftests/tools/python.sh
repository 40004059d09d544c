#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The Python module. An emulated interpreter takes seconds to start, hence one guest.
#
# test-kernels: 6.12

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

export LD_LIBRARY_PATH=$PERFMARK_BUILD/lib PYTHONPATH=$PERFMARK_SRC/userspace/python
export PYTHONDONTWRITEBYTECODE=1

test_example_makes_its_spans()
{
	assert_eq "$(as_user perfmark watch -- "$PERFMARK_SRC/examples/spans.py" | meanings)" \
		'begin batch
arg_int rows=2
arg_str table=users
begin parse
end
begin parse
end
counter sum=42
end
text done'
}

test_exceptions_coroutines_and_bad_values_leave_spans_paired()
{
	cat >marks.py <<-'EOF'
		import perfmark
		class Pause:
		    def __await__(self): yield
		@perfmark.span("job")
		async def job(): await Pause()
		@perfmark.span("fails", big=2**64)
		def fails(): raise KeyError
		try: fails()
		except KeyError: perfmark.text("é\udcff")
		for step in [job(), job()] * 2:
		    try: step.send(None)
		    except StopIteration: pass
		try: perfmark.traced(Pause.__await__)
		except TypeError: perfmark.write(65536, bytearray(b"\0\1"))
		perfmark.counter("ratio", "half")
		perfmark.text("x" * 40000)
	EOF
	run as_user perfmark watch -- python3 marks.py
	assert_status 0
	assert_match "$(meanings <<<"$out")" '^begin fails
arg_str big=18446744073709551616
end
text é\\+udcff
async_begin job id=1
async_begin job id=2
async_end job id=1
async_end job id=2
data type=0x10000 0001$'
	assert_contains "$err" 'marks.py:15: RuntimeWarning: counter ratio'
	assert_contains "$err" 'marks.py:16: RuntimeWarning: perfmark_text_n: Message too long'
}

run_tests
