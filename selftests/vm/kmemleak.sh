#!/bin/bash
# SPDX-License-Identifier: MIT
#
# In the debug guest: fails, with kmemleak's report, if kernel memory has leaked.

set -euo pipefail

kmemleak=/sys/kernel/debug/kmemleak

# The module's own variables may be all that points to a leak, so it goes first.
# The report then has addresses for its functions, hence the line from "modules".
loaded=$(grep '^perfmark ' /proc/modules) || true
if [[ $loaded ]]; then
	for holder in /sys/module/perfmark/holders/*; do
		[[ ! -e $holder ]] || rmmod "${holder##*/}"
	done
	rmmod perfmark
fi

# kmemleak names only what is five seconds old and unchanged since its last scan.
echo scan >$kmemleak
sleep 6
echo scan >$kmemleak
if grep . $kmemleak; then
	echo "$loaded"
	exit 1
fi
echo "kmemleak: no leak"
