#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: setup.sh GROUP...
#
# Installs those packages of the groups that this machine lacks.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "$0")/vm/cache.sh"

command -v apt-get >/dev/null || die "the guests and the tests need Debian 12 or later"

# shellcheck disable=SC2016 # dpkg-query expands these
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
mapfile -t missing < <(packages_of "$@" | grep -vxF "$installed")
((${#missing[@]})) || exit 0

root=()
if ((EUID)); then
	command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
	root=(sudo)
fi

say INSTALL "${missing[*]}"
"${root[@]}" apt-get -qq update >&2 || say WARNING "apt could not update every source"
"${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
	install --no-install-recommends "${missing[@]}" >/dev/null
