#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The instructions that a mark takes through the module, which the arm64 guest counts exactly.

set -euo pipefail

cd "$(dirname "$0")/.."
source bench/table.sh

# count EVENT CASE LABEL TARGET: in the guest.
count()
{
	local user all made

	read -r user all made < <(perf record -q -B -N -R -m 16M -e "$1" -o /tmp/cost.data -- \
		"$PERFMARK_PROGS/mark_cost" "$2")
	[[ $(perfmark info -i /tmp/cost.data --format json) == *"\"marks\":$made,"* ]] || {
		echo "bench: the recording lacks some of the $made marks of $2" >&2
		exit 1
	}
	row "Instructions for $3 ($user in user space)" "$4" <<<"$all"
}

if [[ ! ${PERFMARK_KERNEL:-} ]]; then
	selftests/prepare.sh arm64 >&2
	TIMEOUT=900 exec selftests/vm/boot.sh arm64 bench/instructions.sh
fi
count perfmark/mark,buffered=1/ span 'a buffered begin or end' 'at most 100'
count perfmark/mark,buffered=1/ printf 'a buffered printf mark' 'at most 400'
count perfmark/mark,buffered=1/ payload 'a buffered mark of 32 bytes' ''
count perfmark/mark/ payload 'a direct mark of 32 bytes' 'at most 2500'
"$PERFMARK_PROGS/mark_cost" nothing | cut -d ' ' -f 2 | row 'Instructions for an ioctl that does nothing'
perf stat -o /dev/null -e perfmark/mark/ -- "$PERFMARK_PROGS/mark_cost" payload | cut -d ' ' -f 2 |
	row 'Instructions for that direct mark, counted but not written'
