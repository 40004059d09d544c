#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: activate.sh add|remove VERSION [KERNEL_BUILD_DIR]
#
# What installing and removing the module does to the running system. Without
# DKMS it serves only one kernel.

set -euo pipefail
shopt -s nullglob

PATH=$PATH:/usr/sbin:/sbin
version=$2
headers=${3:-}

say()
{
	echo "perfmark: $*" >&2
}

unload()
{
	[[ ! -d /sys/module/perfmark ]] || rmmod perfmark 2>/dev/null ||
		say "the loaded module is in use, and stays until the next boot"
}

# A machine that cannot load it now, such as a container, still gets the files.
load()
{
	if ! modinfo perfmark &>/dev/null; then
		say "there is no module for Linux $(uname -r); 'perfmark doctor' says why"
		return
	fi
	unload
	modprobe perfmark || say "the module did not load; 'perfmark doctor' says why"
}

add_with_dkms()
{
	local status=0

	dkms add "perfmark/$version"
	[[ -d $headers ]] || return 0
	dkms install "perfmark/$version" || status=$?
	# 77 is a kernel that dkms.conf excludes.
	((status == 0 || status == 77))
}

add_without_dkms()
{
	local scratch release

	say "without DKMS, run 'make install' again after each kernel update"
	[[ -d $headers ]] || return 0
	scratch=$(mktemp -d)
	# shellcheck disable=SC2064 # it is local
	trap "rm -rf ${scratch@Q}" EXIT
	"$(dirname "$0")/../build.sh" "$headers" "$scratch" -j"$(nproc)"
	release=$(modinfo -F vermagic "$scratch/perfmark.ko")
	release=${release%% *}
	install -D -m 644 -t "/lib/modules/$release/updates" "$scratch/perfmark.ko"
	depmod "$release"
}

deregister()
{
	local module

	[[ ! -d /var/lib/dkms/perfmark/$version ]] || dkms remove "perfmark/$version" --all
	for module in /lib/modules/*/updates/perfmark.k[o]; do
		rm "$module"
		rmdir --ignore-fail-on-non-empty "${module%/*}"
		depmod "$(basename "${module%/updates/*}")"
	done
}

case $1 in
add)
	deregister
	if command -v dkms >/dev/null; then
		add_with_dkms
	else
		add_without_dkms
	fi
	load ;;
remove)
	unload
	deregister ;;
esac
