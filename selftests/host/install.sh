#!/bin/bash
# SPDX-License-Identifier: MIT
#
# make install into a directory, and programs built against what it left there.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

examples=$PERFMARK_SRC/examples

make_here()
{
	MAKEFLAGS='' make -s -C "$PERFMARK_SRC" VARIANT= "$@"
}

# Nothing of this leaves the test's directory.
install_in_prefix()
{
	make_here install-userspace PREFIX="$PWD/prefix"
	export PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig
}

test_destdir_gets_everything_and_uninstall_leaves_nothing()
{
	local root="$PWD/a root" file

	(umask 077 && make_here install DESTDIR="$root" PREFIX=/usr)
	for file in bin/perfmark lib/libperfmark{,-decode}.{a,so,so.1} include/{,linux/}perfmark.h \
		share/man/man{1/perfmark.1,3/perfmark_end.3,4/perfmark.4,5/perfmark.5} \
		share/bash-completion/completions/perfmark lib/modules-load.d/perfmark.conf \
		lib/udev/rules.d/60-perfmark.rules lib/python3/dist-packages/perfmark/py.typed; do
		[[ -e $root/usr/$file ]] || fail "no $file"
	done
	assert_eq "$(readlink "$root/usr/share/man/man3/perfmark_end.3")" perfmark_begin.3
	assert_eq "$(find "$root/usr/share/man" ! -type d | wc -l)" \
		"$(find "$PERFMARK_SRC/Documentation/man" ! -type d | wc -l)"
	assert_eq "$(find "$root" -xtype l -o ! -perm -o=r)" ''
	assert_eq "$(matching -rIlE "@[A-Z_]+@|$root" "$root")" ''
	grep -qx "PACKAGE_VERSION=\"$(perfmark --version | cut -d ' ' -f 2)\"" "$root"/usr/src/*/dkms.conf

	touch "$root/usr/lib/libother.so"
	make_here uninstall DESTDIR="$root" PREFIX=/usr
	assert_eq "$(cd "$root" && find . ! -type d -o -name '*perfmark*')" ./usr/lib/libother.so
}

# headings FILE: the names by which links lead to them.
headings()
{
	sed -n 's/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

test_links_resolve_in_the_installed_manual()
{
	local page link target broken=() count=0

	install_in_prefix
	for page in prefix/share/doc/perfmark/{README.md,Documentation/*.md}; do
		while read -r link; do
			target=${page%/*}/${link%%#*}
			[[ $link != '#'* ]] || target=$page
			if [[ ! -e $target || ($link == *'#'* &&
				$'\n'$(headings "$target")$'\n' != *$'\n'"${link#*#}"$'\n'*) ]]; then
				broken+=("${page##*/}:$link")
			fi
			count=$((count + 1))
		done < <(matching -oP '\]\(\K(?!https?:)[^)]+' "$page")
	done
	assert_eq "${broken[*]}" ''
	assert_between $count 50 10000
}

# dkms_verdict RELEASE: what dkms.conf tells DKMS to do with the mock headers.
dkms_verdict()
{
	# shellcheck disable=SC2016 # for the inner shell
	action=build dkms_tree=$PWD source_tree=$PWD/usr/src kernelver=$1 MAKEFLAGS='' \
		kernel_source_dir=$PWD/headers bash -c 'source usr/src/*/dkms.conf
		[[ $kernelver =~ $BUILD_EXCLUSIVE_KERNEL ]] && echo build || echo skip'
}

# mock_headers RECIPE [OPTION...]
mock_headers()
{
	mkdir -p headers
	printf 'modules:\n\t%s\n' "$1" >headers/Makefile
	printf 'CONFIG_%s=y\n' 64BIT PERF_EVENTS EVENT_TRACING "${@:2}" >headers/.config
}

test_dkms_builds_for_just_those_kernels_whose_trial_build_passes()
{
	local release

	make_here install-module DESTDIR="$PWD"
	mkdir -p "perfmark/$(perfmark --version | cut -d ' ' -f 2)"
	for release in 6.1.0-9-amd64 6.12.200-vendor 99.0.0; do
		mock_headers true
		assert_eq "$(dkms_verdict $release)" build
		touch -d '1 minute ago' perfmark/*/*.passed
		mock_headers false
		assert_eq "$(dkms_verdict $release)" skip
	done
	# shellcheck disable=SC2016 # for make
	mock_headers 'test "$(CC) $(LD)" = "clang ld.lld"' CC_IS_CLANG LD_IS_LLD
	assert_eq "$(dkms_verdict 6.12.0-llvm)" build
}

test_a_prefix_of_ones_own_gets_nothing_outside_it()
{
	run make_here install DESTDIR="$PWD/root" PREFIX=/opt/marks
	assert_contains "$out" 'sudo make install-module'
	assert_eq "$(echo root/* root/opt/*)" 'root/opt root/opt/marks'
}

# shellcheck disable=SC2046 # lists of flags
test_pkg_config_builds_c_and_cxx_shared_and_static()
{
	install_in_prefix
	assert_eq "perfmark $(pkg-config --modversion perfmark)" "$(perfmark --version)"
	cc -std=c99 -D_DEFAULT_SOURCE -Wall -Wextra -Wshadow -pedantic -Werror "$examples/hello.c" \
		$(pkg-config --cflags --libs perfmark)
	LD_LIBRARY_PATH=prefix/lib ./a.out
	c++ -std=c++11 -Wall -Wextra -pedantic -Werror "$examples/scope.cc" \
		$(pkg-config --cflags --libs perfmark)
	LD_LIBRARY_PATH=prefix/lib ./a.out
	cc -static -u perfmark_reader_open "$examples/hello.c" \
		$(pkg-config --static --cflags --libs perfmark perfmark-decode)
	./a.out
}

test_disabled_scopes_need_no_library()
{
	local flags=(-DPERFMARK_DISABLE -Wall -Werror -I"$PERFMARK_SRC/userspace/lib/include")

	cc "${flags[@]}" "$examples/hello.c"
	./a.out
	c++ -std=c++20 "${flags[@]}" "$examples/scope.cc"
	./a.out
}

test_cmake_finds_the_package_even_after_a_move()
{
	install_in_prefix
	mv prefix moved
	cmake -S "$examples" -B build -DCMAKE_PREFIX_PATH="$PWD/moved"
	cmake --build build
	build/hello
	assert_contains "$(ldd build/hello)" "$PWD/moved/lib/libperfmark.so.1"
}

test_installed_python_module_does_not_call_the_library_while_nobody_listens()
{
	install_in_prefix
	LD_LIBRARY_PATH=prefix/lib PYTHONPATH=prefix/lib/python3/dist-packages python3 - <<-EOF
		import runpy, perfmark
		perfmark._begin = perfmark._end = perfmark._text = perfmark._counter = None
		assert not perfmark.enabled()
		assert runpy.run_path("$examples/spans.py")["parse"]("7") == 7
	EOF
	make_here uninstall-userspace PREFIX="$PWD/prefix"
	assert_eq "$(find prefix ! -type d)" ''
}

run_tests
