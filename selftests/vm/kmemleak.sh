#!/bin/bash
# SPDX-License-Identifier: MIT
#
# In the debug guest: fails, with kmemleak's report, if kernel memory has leaked.

set -euo pipefail

kmemleak=/sys/kernel/debug/kmemleak

# kmemleak names only what is five seconds old and unchanged since its last scan.
scan()
{
	echo scan >$kmemleak
	sleep 6
	echo scan >$kmemleak
	! grep . $kmemleak
}

# First while the report can name the module's functions, then without the
# module, whose own variables may be all that points to a leak.
if [[ -e /sys/module/perfmark ]]; then
	scan
	for holder in /sys/module/perfmark/holders/*; do
		[[ ! -e $holder ]] || rmmod "${holder##*/}"
	done
	rmmod perfmark
fi
scan
echo "kmemleak: no leak"
