# SPDX-License-Identifier: MIT
# shellcheck shell=bash

# tag NAME FILE: prints the value of each comment line "NAME: VALUE" in FILE.
tag()
{
	sed -n "s,^[/*# ]* $1: \([^*]*[^* ]\).*,\1,p" "$2"
}

# variant_of PLACE: the build whose programs run there; see userspace/build.mk.
variant_of()
{
	case $1 in
	host)	echo asan ;;
	arm64)	echo arm64 ;;
	esac
}
