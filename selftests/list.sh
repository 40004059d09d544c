#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: list.sh PLACE [TEST_OR_SUITE...]
#
# Prints the sources of the tests that run in PLACE: "host", a kernel's name, or
# "local" for this machine with the module loaded. Comment lines in a test
# narrow that down:
#
#	build-arch: x86_64	only on this architecture
#	test-kernels: 6.12 rt	only in these guests
#	test-tier: all		only if TIER is "all", as in "make test-all"
#	test-boot: ARGUMENTS	only in a guest booted with them; see run.sh

set -euo pipefail
shopt -s nullglob

# shellcheck source=selftests/tags.sh
source "$(dirname "$0")/tags.sh"
cd "$(dirname "$0")"

place=$1
shift
arch=x86_64
case $place in
host)	suites=(host) ;;
arm64)	suites=(module pmu) arch=arm64 ;;
local)	suites=(host module tools) ;;
*)	suites=(module tools) ;;
esac

belongs()
{
	local arches kernels

	arches=$(tag build-arch "$1")
	kernels=$(tag test-kernels "$1")
	[[ ${arches:-$arch} == "$arch" && " ${kernels:-$place} " == *" $place "* ]] &&
		[[ $place != local || ! $(tag test-boot "$1") ]]
}

wanted()
{
	local file=$1 name

	shift
	for name; do
		name=${name#selftests/}
		[[ $name == "$file" || $name == "${file%.*}" ]] && return 0
	done
	[[ $(tag test-tier "$file") != all || ${TIER:-} == all ]] || return 1
	for name; do
		name=${name#selftests/}
		[[ ${name%/} == "${file%/*}" ]] && return 0
	done
	(($# == 0))
}

for suite in "${suites[@]}"; do
	for file in "$suite"/*.{c,sh}; do
		if wanted "$file" "$@" && belongs "$file"; then
			echo "$file"
		fi
	done
done
