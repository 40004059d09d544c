#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: userland.sh arm64
#        userland.sh SUITE PACKAGE
#
# Prints the directory of the arm64 guest's root, or of a tree in which the
# programs of a package from another suite run on this machine.

# shellcheck source=selftests/vm/debian.sh
source "$(dirname "$0")/debian.sh"

make_arm64()
{
	# shellcheck disable=SC2046 # a list of words
	with_apt bookworm arm64 unpack_with_dependencies $(packages_of arm64)
	# The packages' scripts would have made these.
	ln -s mawk usr/bin/awk
	echo root:x:0:0::/root:/bin/bash >etc/passwd
	echo root:x:0: >etc/group
}

make_backport()
{
	with_apt "$1" amd64 unpack_with_dependencies "$2"
	relocate "$PWD" usr/bin
}

if [[ $1 == arm64 ]]; then
	cached "arm64-$(packages_of arm64 | sort | digest)" make_arm64
else
	cached "$2-$1" make_backport "$1" "$2"
fi
