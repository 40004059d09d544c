#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Prints the directory of the debug kernel's tree, building it the first time.

# shellcheck source=selftests/vm/debian.sh
source "$(dirname "$0")/debian.sh"

options()
{
	grep ^CONFIG_ "$vm/debug.config"
}

build()
{
	local lost

	unset MAKEFLAGS MAKELEVEL
	"$top/selftests/setup.sh" guest kernel
	# shellcheck disable=SC2119 # all of it
	unpack_kernel_source
	make -s KCONFIG_ALLCONFIG="$vm/debug.config" allnoconfig
	# Kconfig drops an option in silence, and a checker that is off finds nothing.
	if lost=$(options | grep -vxFf .config); then
		die "the debug kernel's configuration lacks ${lost//$'\n'/ }"
	fi
	say BUILD "the debug kernel; this takes a while, once"
	nice -n 19 make -s -j"$(nproc)" bzImage modules
}

cached "linux-debug-$(options | digest)" build
