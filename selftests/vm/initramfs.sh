#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: initramfs.sh KERNEL_DIRECTORY ROOT
#
# Prints the path of an initramfs with ROOT's busybox, our init, and the modules
# with which that kernel reaches the host's files.

# shellcheck source=selftests/vm/cache.sh
source "$(dirname "$0")/cache.sh"

kernel=$1 root=$2
needed=(virtio_pci virtio_console 9pnet_virtio 9p overlay)

# Adds a module after those that it depends on, unless it is built in.
add_module()
{
	local name=${1//-/_} file dependency

	file=$(find "$kernel/modules/" -regex ".*/${name//_/[-_]}\.ko\(\.xz\|\.zst\|\.gz\)?" \
		-print -quit)
	[[ $file && ! -e $name.ko ]] || return 0
	zstd -dcf "$file" >"$name.ko"
	for dependency in $(modinfo -F depends "./$name.ko" | tr , ' '); do
		add_module "$dependency"
	done
	echo "$name.ko" >>modules
}

make_initramfs()
{
	local module

	mkdir files
	cd files
	mkdir bin dev proc sys host changes root
	cp "$root/bin/busybox" bin
	cp "$vm/init" .
	touch modules
	for module in "${needed[@]}"; do
		add_module "$module"
	done
	find . | cpio --quiet -o -H newc -R 0:0 >../initramfs
	cd ..
	rm -r files
}

recipe=$({ cat "$0" "$vm/init"; stat -c %y "$kernel/.complete"; } | digest)
dir=$(cached "initramfs-${kernel##*/kernel-}-$recipe" make_initramfs)
echo "$dir/initramfs"
