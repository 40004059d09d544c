#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: build.sh KERNEL_BUILD_DIR OUTPUT_DIR [KBUILD_ARGUMENT...]
#
# Builds OUTPUT_DIR/perfmark.ko. Before Linux 6.13 kbuild puts a module's
# objects beside its sources, so it is given a tree of links to them.

set -euo pipefail

top=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "$2")

mkdir -p "$out"
find "$out" -xtype l -delete
(cd "$top" && find Kbuild module uapi -type f \
	\( -name Kbuild -o -name '*.mk' -o -name '*.[ch]' \) ! -name '*.mod.c' -print0) |
	while read -r -d '' file; do
		[[ $out/$file -ef $top/$file ]] || {
			mkdir -p "$(dirname "$out/$file")"
			ln -sf "$top/$file" "$out/$file"
		}
	done
make -C "$1" M="$out" "${@:3}" modules
