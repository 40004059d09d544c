#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The module goes, and the processes that it has known live on.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

load()
{
	[[ -e /dev/perfmark ]] || insmod "$PERFMARK_MODULES/perfmark.ko"
}

test_processes_that_were_watched_or_refused_outlive_the_module()
{
	[[ ${PERFMARK_MODULES:-} ]] || skip "the module is unloaded only in guests"
	defer load
	# The last thread of an earlier test may hold it a moment longer.
	timeout "$patience" "$PERFMARK_PROGS/survivors" \
		'until rmmod perfmark; do sleep 0.1; done'
	[[ ! -e /sys/module/perfmark ]] || fail "the module is still there"
}

run_tests
