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
