#!/bin/sh
# SPDX-License-Identifier: MIT
#
# The committed recordings, and the same from today's module and perf.

set -eu

recordings=$(dirname "$0")/../recordings
"$recordings/make.sh" "$1"
rm "$1"/*.jsonl
for file in "$recordings"/*.perf; do
	cp "$file" "$1/committed-${file##*/}"
done
