#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: unshare --map-root-user --mount precompile.sh KERNEL
#
# Fills the cache of ccache.sh, in a DKMS tree that only this process sees.

set -euo pipefail

cd "$PERFMARK_SRC"
# shellcheck source=selftests/install/ccache.sh
source selftests/install/ccache.sh

version=$(sed -n 's/^PERFMARK_VERSION := //p' uapi/version.mk)
tree=/var/lib/dkms/perfmark/$version
kernel=$(selftests/vm/kernel.sh "$1")
mount -t tmpfs tmpfs /var/lib/dkms
for dir in "$tree/trial-$(ls "$kernel/usr/lib/modules").build" "$tree/build"; do
	mkdir -p "$dir"
	cp -r Kbuild module uapi "$dir"
	make -s -j"$(nproc)" -C "$kernel/build" M="$dir"
done
