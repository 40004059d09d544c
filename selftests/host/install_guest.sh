#!/bin/bash
# SPDX-License-Identifier: MIT
#
# From a clone, and from packages, to a report: see selftests/install.
#
# test-tier: all
# test-timeout: 7200

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

unset MAKEFLAGS MAKELEVEL
"$PERFMARK_SRC/selftests/setup.sh" install >&2

# in_guest SCRIPT ARGUMENT
in_guest()
{
	cd "$PERFMARK_SRC"
	unshare --map-root-user --mount selftests/install/precompile.sh 6.1 ||
		echo "the guest has to compile the module itself"
	env -u PERFMARK_TEST_CASE TIMEOUT=3000 selftests/vm/boot.sh 6.1 "selftests/install/${*@Q}"
}

test_packages_are_lintian_clean_and_the_library_needs_no_module()
{
	make -C "$PERFMARK_SRC" deb
	lintian --fail-on error,warning "$PERFMARK_SRC"/build/deb/*.changes
	assert_match "$(dpkg-deb -f "$PERFMARK_SRC"/build/deb/libperfmark1_*.deb Depends Recommends)" \
		'^Depends: libc6 \([^)]*\)$'
}

test_guest_installs_the_packages()
{
	compgen -G "$PERFMARK_SRC/build/deb/*.deb" || make -C "$PERFMARK_SRC" deb
	in_guest packages.sh "$("$PERFMARK_SRC/selftests/vm/userland.sh" bookworm udev)"
}

# The guest sees these files, so the clone's "make" need not be emulated.
test_guest_installs_from_a_clone()
{
	local clone=$PERFMARK_SRC/build/clone

	rm -rf "$clone"
	git clone -q "file://$PERFMARK_SRC" "$clone"
	make -s -C "$clone" -j"$(nproc)" userspace
	in_guest clone.sh "$clone"
}

run_tests
