#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: activate.sh add VERSION KERNEL_BUILD_DIR
#        activate.sh remove|load|unload
#
# What installing and removing the module does to the running system. Without
# DKMS it serves only one kernel. The packages tell DKMS themselves, and use
# only "load" and "unload".

set -euo pipefail
shopt -s nullglob

PATH=$PATH:/usr/sbin:/sbin
version=${2:-}
headers=${3:-}

say()
{
	echo "perfmark: $*" >&2
}

# A module declines to go while it is in use, and where the kernel gives it no safe way
# out. Release 0.1.0 does not know the second reason, so it must not even be asked.
unload()
{
	local loaded

	[[ -d /sys/module/perfmark ]] || return 0
	loaded=$(</sys/module/perfmark/version)
	if [[ $loaded == 0.1.0 && $(uname -r) =~ ^6\.1[^0-9] ]]; then
		say "unloading the module of release 0.1.0 can crash Linux 6.1," \
			"so it stays until the next boot"
	elif ! rmmod perfmark 2>/dev/null; then
		say "the loaded module ($loaded) is in use, or cannot leave this kernel safely," \
			"so it stays until the next boot"
	fi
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

# Of every release, so that an upgrade needs nothing from the old one's source.
deregister()
{
	local source module

	for source in /var/lib/dkms/perfmark/*/sourc[e]; do
		dkms remove "perfmark/$(basename "${source%/*}")" --all
	done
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
load | unload)
	"$1" ;;
esac
