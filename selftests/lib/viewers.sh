# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# For the tests that run other people's viewers, which are installed into build/viewer.

viewer=$PERFMARK_SRC/build/viewer

install_from_npm()
{
	"$PERFMARK_SRC/selftests/setup.sh" viewer
	command -v npm || "$PERFMARK_SRC/selftests/setup.sh" node
	mkdir -p "$viewer"
	cp "$PERFMARK_SRC/selftests/viewer/package.json" "$viewer"
	npm --prefix "$viewer" install --no-audit --no-fund --ignore-scripts --prefer-offline
}

# install_from_conda PACKAGE=VERSION [OPTION...]: into $viewer/PACKAGE.
install_from_conda()
{
	local prefix=$viewer/${1%=*} conda

	[[ ! -e $prefix/$1 ]] || return 0
	conda=$(type -P micromamba mamba conda | sed -n 1p || :)
	[[ $conda ]] || skip "no micromamba, mamba or conda"
	rm -rf "$prefix"
	"$conda" create -qy -p "$prefix" --override-channels -c conda-forge "$@"
	touch "$prefix/$1"
}

# in_guest COMMAND: with the ordinary build, and not the sanitized one that the host's tests have.
in_guest()
{
	env -u PERFMARK_BUILD -u PERFMARK_PROGS -u VARIANT -u MAKEFLAGS \
		make -s -C "$PERFMARK_SRC" vm TIMEOUT=1200 CMD="$1"
}

# speedscope FILE [PROFILE [PICTURE]]: see look.js.
speedscope()
{
	CHROMIUM=$(command -v chromium) NODE_PATH=$viewer/node_modules \
		node "$PERFMARK_SRC/selftests/viewer/look.js" "$@"
}
