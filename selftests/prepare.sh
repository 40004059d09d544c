#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: prepare.sh PLACE [TEST...]
#
# Builds what runs in a place ("host" or a kernel), with warnings as errors: the
# product, the examples, the workloads and the given tests.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "$0")/vm/cache.sh"
# shellcheck source=selftests/tags.sh
source "$top/selftests/tags.sh"

make_variant()
{
	MAKEFLAGS='' make -s -C "$top" -j"$(nproc)" WERROR=1 V= VARIANT="$1" "${@:2}"
}

place=$1
if [[ $place != host ]]; then
	look_up_kernel "$1"
	[[ $arch == amd64 ]] || place=arm64
fi
variant=$(variant_of "$place")
goals=(userspace examples)
for test in "${@:2}"; do
	[[ $test == *.sh ]] || goals+=("build${variant:+/$variant}/selftests/${test%.c}")
done

if [[ $place == host ]]; then
	# Sanitizers would add to the faults and instructions that tests count.
	make_variant "" userspace workloads examples
	make_variant "$variant" "${goals[@]}"
else
	[[ $place != arm64 ]] || "$top/selftests/setup.sh" cross
	make_variant "$variant" workloads "${goals[@]}"
	"$vm/modules.sh" "$1" >/dev/null
fi
