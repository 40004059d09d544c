#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: kernel.sh KERNEL
#
# Prints the directory of a kernel that is ready to boot. It holds:
#
#	image		for QEMU
#	build/		for kbuild
#	modules/	somewhere below it, the kernel's own modules
#	toolchain/	the compiler that built it, if this machine has another

# shellcheck source=selftests/vm/debian.sh
source "$(dirname "$0")/debian.sh"

# QEMU can start an uncompressed x86 kernel directly, which saves the seconds
# that an emulated CPU takes to unpack one.
make_image()
{
	local sectors offset length

	if [[ $arch != amd64 ]] || ! grep -qx CONFIG_PVH=y build/.config; then
		ln -s "$1" image
		return
	fi
	# See Documentation/arch/x86/boot.rst. The payload ends with its size.
	read -r sectors < <(od -An -j $((0x1f1)) -N 1 -t u1 "$1")
	read -r offset length < <(od -An -j $((0x248)) -N 8 -t u4 "$1")
	dd if="$1" iflag=skip_bytes,count_bytes skip=$(((sectors + 1) * 512 + offset)) \
		count=$((length - 4)) bs=1M status=none | zstd -qd >image || ln -sf "$1" image
}

from_tree()
{
	ln -s "$1" build
	ln -s "$1" modules
	make_image "$(image_in "$1")"
}

image_in()
{
	[[ $arch == amd64 ]] && echo "$1/arch/x86/boot/bzImage" || echo "$1/arch/arm64/boot/Image"
}

unpack_packages()
{
	local wanted=("linux-image-$flavour" "linux-headers-$flavour") packages tools

	if [[ $suite != bookworm ]]; then
		with_apt "$suite" "$arch" unpack_with_dependencies "${wanted[@]}"
		tools=(usr/bin/x86_64-linux-gnu-* usr/bin/pahole)
		relocate "$PWD" "${tools[@]}" usr/libexec/gcc usr/lib/linux-kbuild-*
		mkdir toolchain
		ln -sr "${tools[@]}" toolchain
		return
	fi
	packages=$(with_apt "$suite" "$arch" resolve "${wanted[@]}")
	# shellcheck disable=SC2046 # lists of words
	{
		with_apt "$suite" "$arch" unpack $(grep -E '^linux-(image|headers)' <<<"$packages")
		with_apt "$suite" amd64 unpack $(grep ^linux-kbuild <<<"$packages")
	}
}

from_packages()
{
	local release

	unpack_packages
	release=$(ls usr/lib/modules)
	ln -s "usr/lib/modules/$release" modules
	ln -s "usr/src/linux-headers-$release" build
	sed -i "s|/usr/src/|$PWD&|" build/Makefile
	make_image "$(find . -name 'vmlinuz*' -type f -print -quit)"
}

look_up_kernel "$1"
[[ $flavour != source ]] || tree=$("$vm/debug-kernel.sh")
if [[ $tree ]]; then
	[[ -f $(image_in "$tree") ]] || die "$(image_in "$tree") is missing: build that kernel"
	cached "kernel-$name-$(stat -c '%n %y' "$(image_in "$tree")" | digest)" from_tree "$tree"
else
	cached "kernel-$name" from_packages
fi
