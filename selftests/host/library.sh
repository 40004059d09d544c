#!/bin/bash
# SPDX-License-Identifier: MIT
#
# libperfmark's header and symbols, as a program's author meets them.

# shellcheck source=selftests/lib/lib.sh
source "$(dirname "$0")/../lib/lib.sh"

include=-I$PERFMARK_SRC/userspace/lib/include
lib=$PERFMARK_SRC/build/lib
strict=(-Wall -Wextra -Wpedantic -Wconversion -Werror -O2)

write_program()
{
	cat >"$1" <<-'END'
	#include <errno.h>
	#include <perfmark.h>
	#include <stdio.h>

	int main(void)
	{
		int evaluated = 0, err;

		errno = EDOM;
		perfmark_printf("%d", evaluated++);
		err = perfmark_enabled() | perfmark_begin("a") | perfmark_arg_int("k", 1) |
		      perfmark_arg_str("k", "v") | perfmark_end() | perfmark_text("t") |
		      perfmark_write(256, "", 0) | perfmark_write_weighted(1, 256, "", 0) |
		      perfmark_async_begin("a", 1) | perfmark_async_enter("a", 1) |
		      perfmark_async_leave() | perfmark_async_end("a", 1) |
		      perfmark_counter("c", 1) | perfmark_send(1, 1, 256, "", 0) |
		      perfmark_gate_open(0, PERFMARK_THREAD) |
		      perfmark_gate_close(0, PERFMARK_THREAD) | perfmark_prepare_thread();
		printf("%d %d %d\n", err, evaluated, errno == EDOM);
		return 0;
	}
	END
}

test_program_runs_unmarked_from_c_and_cxx_shared_and_static()
{
	write_program p.c
	write_program p.cc
	gcc -std=c99 "${strict[@]}" "$include" p.c -L"$lib" -Wl,-rpath,"$lib" -lperfmark -o shared
	clang -std=c11 "${strict[@]}" "$include" p.c -static -L"$lib" -lperfmark -o static
	g++ -std=c++11 "${strict[@]}" "$include" p.cc -L"$lib" -Wl,-rpath,"$lib" -lperfmark -o cxx
	assert_eq "$(./shared; ./static; ./cxx)" $'0 0 1\n0 0 1\n0 0 1'
}

test_disabled_program_needs_no_library_even_unoptimized()
{
	write_program p.c
	gcc "${strict[@]}" -O0 -DPERFMARK_DISABLE "$include" p.c -o disabled
	assert_eq "$(./disabled)" '0 0 1'
}

test_the_header_and_its_macros_are_clean_under_strict_flags()
{
	local compiler cxx=(-Wold-style-cast -Wzero-as-null-pointer-constant -x c++)

	cat >p.c <<-'END'
	#include <perfmark.h>
	#include <stdbool.h>
	enum colour { RED = -1 };
	struct all { bool a; signed char b; enum colour c; void *d; char e[3]; double f[2];
		     long double g; struct { float x; } h; uint8_t i[2]; };
	PERFMARK_LAYOUT(256, "all", struct all, a, b, c, d, e, f, g, h.x, i);
	PERFMARK_LAYOUT(257, "one", struct all, a);
	int main(void)
	{
		static struct all all;
		PERFMARK_SCOPE("scope");
		perfmark_printf("%d", 1);
		return perfmark_write(256, &all, sizeof(all));
	}
	END
	for compiler in 'gcc -std=c99' 'clang -std=c99' "g++ -std=c++11 ${cxx[*]}" \
		"clang++ -std=c++11 ${cxx[*]}" "g++ -std=c++20 ${cxx[*]}"; do
		$compiler "${strict[@]}" "$include" -DPERFMARK_DISABLE -fsyntax-only p.c
		$compiler "${strict[@]}" "$include" p.c -L"$lib" -Wl,-rpath,"$lib" -lperfmark -o p
		env PATH=/nowhere "$lib/../bin/perfmark" record --no-module -- ./p 2>/dev/null
		assert_contains "$(perfmark decode --all)" '0x100=all size=80 a:u8@0 b:i8@1 c:i32@4 d:u64@8'\
' e:char[3]@16 f:f64[2]@24 g:u8[16]@48 h.x:f32@64 i:u8[2]@68'
	done
}

test_wrong_format_does_not_compile()
{
	echo 'int main(void) { return perfmark_printf("%s", 1); }' >p.c
	run gcc "${strict[@]}" "$include" -include perfmark.h -fsyntax-only p.c
	assert_contains "$err" 'Werror=format'
}

test_unwatched_mark_is_one_load_and_a_branch()
{
	echo 'void f(void) { perfmark_begin("x"); }' >p.c
	gcc -O2 -fcf-protection=none "$include" -include perfmark.h -S p.c
	assert_eq "$(awk '/^\t[a-z]/ { printf "%s ", $1 } $1 == "ret" { exit }' p.s)" \
		'movl testl jne ret '
}

test_every_call_of_the_header_is_a_symbol_and_only_libc_is_needed()
{
	local name symbols

	symbols=$(nm -D --defined-only "$lib/libperfmark.so")
	while read -r name; do
		assert_contains "$symbols" " T $name@@"
	done < <(grep -oP '^PERFMARK_INLINE \w+ \K\w+' "${include#-I}/perfmark.h")
	assert_eq "$(readelf -d "$lib/libperfmark.so" | grep -oP 'NEEDED.*\[\K[^]]*' |
		     grep -v ld-linux)" libc.so.6
}

run_tests
