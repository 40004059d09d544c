#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Recordings that keep only slow spans, with the module. host/flight.sh has the rest.
#
# test-kernels: 6.12 newest

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"
# shellcheck source=selftests/lib/flight.sh
source "$(dirname "$0")/../lib/flight.sh"

test_a_running_servers_stall_is_kept_with_its_sleeps_stack()
{
	local server recorder

	cp "$stalls" .
	as_user ./stalls wait go serve 2000 1 block 200 serve 2000 1 wait end >out &
	wait_for grep -q waiting out
	server=$(pgrep -x worker)
	as_user perfmark record -N --sleep --span request --where stall=1 --longer-than 100ms \
		--around 2ms -p "$server" 2>log &
	recorder=$!
	wait_for says recording
	touch go
	wait_for says 'kept request'
	assert_eq "$(kept_stalls)" 2000
	touch end
	wait $recorder
	assert_match "$(<log)" ' 0 lost'
	assert_eq "$(figure request .calls)" 4001
	assert_match "$(stacks --stacks both)" 'request;.*(wait_for_janitor|lll_lock_wait|futex)'
	assert_contains "$(stacks)" compact
}

run_tests
