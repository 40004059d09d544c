#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Each batch in the committed recordings: found by its magic, and taken with
# whatever follows it.

set -euo pipefail

for file in "$(dirname "$0")"/../recordings/{buffered,container,direct,packed}.perf; do
	while LC_ALL=C IFS=: read -r offset _; do
		dd if="$file" of="$1/${file##*/}-$offset" bs=512 count=1 skip="$offset" \
			iflag=skip_bytes status=none
	done < <(LC_ALL=C grep -obUaP '\x50\xd9\x52\x4b' "$file")
done
