#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: dump.sh symbols|uapi|public
#
# Prints the ABI as the files beside this one hold it: the built libraries'
# symbols, or the constants and the fields (OFFSET+SIZE) of the kernel's or the
# libraries' headers, for 64 and for 32 bits.

set -euo pipefail

cd "$(dirname "$0")/../.."
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
compile=(cc -w -Iuapi -Iuserspace/lib/include -Iuserspace/decode/include
	-idirafter /usr/include/x86_64-linux-gnu)

# Macros whose value begins as a number does, unless it differs between machines.
constants()
{
	"${compile[@]}" -E -dM "$1" | sort |
		awk '$2 ~ /^PERFMARK_[A-Z0-9_]+$/ && $2 != "PERFMARK_PAGE_SIZE" &&
		     $3 ~ /^[(~-]*([0-9]|_IO|PERFMARK_[A-Z_]+($|[^(A-Z_]))/ { print "VALUE(" $2 ");" }'
}

types()
{
	"${compile[@]}" -E -P "$1" | awk '
		/^(struct|enum) perfmark_[a-z0-9_]+ \{/ {
			kind = $1; name = $2
			if (kind == "struct") print "SIZE(" name ");"
			next
		}
		/^}/ { kind = "" }
		kind == "enum" && match($0, /[A-Z0-9_]+/) {
			print "VALUE(" substr($0, RSTART, RLENGTH) ");"
		}
		kind == "struct" && match($0, /[a-z0-9_]+(\[.*\])?;/) {
			field = substr($0, RSTART); sub(/[[;].*/, "", field)
			print (/\[\]/ ? "TAIL(" : "FIELD(") name ", " field ");"
		}'
}

layout()
{
	local bits

	printf '#include "%s"\n' "${@/#/$PWD/}" >"$scratch/headers.h"
	cat >"$scratch/dump.c" <<-EOF
		#include <stddef.h>
		#include <stdio.h>
		#include "headers.h"
		#define VALUE(name) printf(#name " %#llx\\n", (unsigned long long)(name))
		#define SIZE(s) printf(#s " %zu\\n", sizeof(struct s))
		#define AT(s, f, size) printf(#s "." #f " %zu+%zu\\n", offsetof(struct s, f), size)
		#define FIELD(s, f) AT(s, f, sizeof(((struct s *)0)->f))
		#define TAIL(s, f) AT(s, f, (size_t)0)
		int main(void) { $(constants "$scratch/headers.h"; types "$scratch/headers.h") }
	EOF
	for bits in 64 32; do
		"${compile[@]}" -m$bits -o "$scratch/dump" "$scratch/dump.c"
		"$scratch/dump" >"$scratch/$bits"
	done
	cut -d ' ' -f 2 "$scratch/32" | paste -d ' ' "$scratch/64" -
}

case $1 in
symbols)
	nm --dynamic --defined-only build/lib/libperfmark*.so | awk '$3 ~ /@/ { print $3 }' | sort ;;
uapi)
	layout uapi/linux/*.h ;;
public)
	layout uapi/linux/*.h >"$scratch/uapi"
	layout userspace/lib/include/*.h userspace/*/include/perfmark/*.h |
		grep -vxFf "$scratch/uapi" ;;
esac
