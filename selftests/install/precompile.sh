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

tree=/var/lib/dkms/perfmark/$(sed -n 's/^PERFMARK_VERSION := //p' uapi/version.mk)/build
mount -t tmpfs tmpfs /var/lib/dkms
mkdir -p "$tree"
cp -r Kbuild module uapi "$tree"
make -s -j"$(nproc)" -C "$(selftests/vm/kernel.sh "$1")/build" M="$tree"
