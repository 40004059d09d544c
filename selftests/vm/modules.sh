#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: modules.sh KERNEL [KBUILD_ARGUMENT...]
#
# Builds perfmark.ko and the test module for a guest's kernel, with warnings as
# errors, and prints their directory. PERFMARK_MODULE_DIR names another.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "$0")/cache.sh"

look_up_kernel "$1"
kernel=$("$vm/kernel.sh" "$1")
out=$top/${PERFMARK_MODULE_DIR:-build/module/$name}
arguments=(-s -j"$(nproc)" KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}")
[[ $arch == amd64 ]] || arguments+=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
PATH=$kernel/toolchain:$PATH
unset MAKEFLAGS MAKELEVEL V

cd "$top"
mkdir -p "$out"
exec 9>"$out/.lock"
flock 9
# Kbuild takes seconds to find that nothing has changed.
state=$(find Kbuild module uapi selftests/kmod "$kernel/.complete" -printf '%p %T@\n' \
	2>/dev/null | digest) || true
if [[ -e Kbuild && ! -e $out/.built-$state ]]; then
	rm -f "$out"/.built-*
	say KBUILD "${out#"$top"/}"
	selftests/build-modules.sh "$kernel/build" "$out" "${arguments[@]}" >&2
	touch "$out/.built-$state"
fi
echo "$out"
