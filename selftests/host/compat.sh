#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What the module's build says of a kernel that it cannot support.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

# refusal MACRO...: the errors from compat.h when only these are defined.
refusal()
{
	run gcc -fsyntax-only -Wfatal-errors "${@/#/-D}" -x c "$PERFMARK_SRC/module/compat.h"
	assert_status 1
	sed -n 's/.*error: #error //p' <<<"$err"
}

test_each_missing_feature_is_one_sentence()
{
	assert_eq "$(refusal CONFIG_64BIT)" '"perfmark needs a kernel with CONFIG_PERF_EVENTS."'
	assert_eq "$(refusal CONFIG_PERF_EVENTS)" \
		'"perfmark needs a kernel with CONFIG_EVENT_TRACING."'
	assert_eq "$(refusal CONFIG_PERF_EVENTS CONFIG_EVENT_TRACING)" \
		'"perfmark needs a 64-bit kernel."'
	assert_eq "$(refusal CONFIG_PERF_EVENTS CONFIG_EVENT_TRACING CONFIG_64BIT)" \
		'"perfmark needs Linux 6.1 or later."'
	assert_eq "$(refusal CONFIG_PERF_EVENTS CONFIG_EVENT_TRACING CONFIG_64BIT HAVE_SAMPLE_FLAGS)" \
		'"perfmark needs a kernel with CONFIG_KPROBES."'
}

test_only_compat_h_knows_one_kernel_from_another()
{
	assert_eq "$(cd "$PERFMARK_SRC" && grep -lE 'HAVE_|LINUX_VERSION' module/*.[ch])" \
		module/compat.h
}

run_tests
