# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Sourced by the scripts that download or build things for the guests. What
# they make is kept outside the tree and shared by all checkouts.

set -euo pipefail
shopt -s inherit_errexit nullglob

vm=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck disable=SC2034 # for the scripts that source this one
top=$(realpath "$vm/../..")
cache=$(realpath -m "${PERFMARK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfmark}")
PATH=$PATH:/usr/sbin:/sbin

say()
{
	printf '  %-8s%s\n' "$1" "$2" >&2
}

die()
{
	echo "${0##*/}: $*" >&2
	exit 125
}

# A short digest of standard input, to name a cache entry after its recipe.
digest()
{
	sha256sum | cut -c 1-8
}

# cached NAME COMMAND...: prints the directory of the cache entry NAME. If the
# entry is missing or half made, runs COMMAND in the empty directory first.
# Whoever asks for the same entry meanwhile waits.
cached()
{
	local dir=$cache/$1

	if [[ ! -e $dir/.complete ]]; then
		mkdir -p "$cache/locks"
		(
			flock 9
			[[ ! -e $dir/.complete ]] || exit 0
			say CACHE "$dir"
			rm -rf "$dir"
			mkdir "$dir"
			cd "$dir"
			"${@:2}" >&2
			touch "$dir/.complete"
		) 9>"$cache/locks/$1"
	fi
	echo "$dir"
}

# packages_of GROUP...: from selftests/packages.
packages_of()
{
	awk -v groups=" $* " '!/^#/ {
		for (i = 2; i <= NF; i++)
			if (index(groups, " " $i " ")) { print $1; next }
	}' "$top/selftests/packages"
}

# Sets $name, $arch, $suite, $flavour, $perf and $cpus from the row of the table
# "kernels" that $1 names. A path stands for a built kernel tree, in $tree.
# shellcheck disable=SC2034
look_up_kernel()
{
	tree=
	while read -r name _ arch suite flavour perf cpus; do
		[[ $name != "$1" ]] || return 0
	done <"$vm/kernels"

	[[ -f $1/.config ]] || die "'$1' is neither a built kernel tree nor one of:" \
		"$(awk '!/^#/ { print $1 }' "$vm/kernels" | xargs)"
	tree=$(realpath "$1")
	name=tree-$(digest <<<"$tree") arch=amd64 suite=bookworm flavour=tree perf=- cpus=serial
	! grep -qx CONFIG_ARM64=y "$tree/.config" || arch=arm64
}
