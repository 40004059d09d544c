#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Marks from a script: each write to the device is one. "B|PID|NAME" begins a span
# and "E" ends it. Spans belong to a thread, so this shell itself must write both.

mark()
{
	[ ! -w /dev/perfmark ] || printf '%s\n' "$1" >/dev/perfmark
}

mark "B|$$|checksum"
for file in /etc/passwd /etc/group; do
	mark "reading $file"
	cksum "$file"
done
mark "C|$$|files|2"
mark E
