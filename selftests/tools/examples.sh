#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The examples and the bindings, watched by an ordinary user.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/marks.sh
source "$(dirname "$0")/../lib/marks.sh"

built=$PERFMARK_BUILD/examples
examples=$PERFMARK_SRC/examples

# watched COMMAND...: the meanings of its marks.
watched()
{
	as_user perfmark watch -- sh -c 'exec "$@" >/dev/null' sh "$@" | meanings
}

test_scope_macro_ends_its_span_with_the_block()
{
	assert_eq "$(watched "$built/hello")" "$(printf 'begin request\ntext hello %d\nend\n' 1 2 3)"
}

test_scope_guard_ends_its_span_on_an_exception()
{
	assert_eq "$(watched "$built/scope" | paste -sd ,)" \
		'begin start-up,begin load users,end,begin load orders,end,text no such table,end'
}

test_ioctl_marks_without_the_library()
{
	assert_eq "$(watched "$built/ioctl")" 'text hello from an ioctl'
	assert_lacks "$(ldd "$built/ioctl")" libperfmark
}

test_shell_makes_a_span_and_a_counter()
{
	assert_eq "$(watched "$examples/shell.sh" | paste -sd ,)" \
		'begin checksum,text reading /etc/passwd,text reading /etc/group,counter files=2,end'
}

test_container_marks_with_only_the_device()
{
	run as_user perfmark watch --format json -- "$examples/container.sh" \
		sh -c 'echo /dev/* >/dev/perfmark'
	assert_status 0
	assert_contains "$out" '"text":"/dev/perfmark"'
	assert_eq "$(json_number "$out" ns_pid)" 1
}

run_tests
