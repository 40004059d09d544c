#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: build-modules.sh KERNEL_BUILD_DIR OUTPUT_DIR [KBUILD_ARGUMENT...]
#
# Builds perfmark.ko, and the test modules in selftests/kmod below it.

set -euo pipefail

top=$(realpath "$(dirname "$0")/..")
out=$(realpath -m "$2")

"$top/module/build.sh" "$@"
[[ -e $top/selftests/kmod/Kbuild ]] || exit 0
mkdir -p "$out/selftests/kmod"
ln -sf "$top"/selftests/kmod/{Kbuild,*.[ch]} "$out/selftests/kmod"
make -C "$1" M="$out/selftests/kmod" KBUILD_EXTRA_SYMBOLS="$out/Module.symvers" "${@:3}" modules
