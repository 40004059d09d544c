// SPDX-License-Identifier: MIT
/* Spans of an exact number of instructions, some with spans inside. */
/* build-arch: arm64 */
#include <perfmark.h>

#define NOPS(count) ({ asm volatile(".rept " #count "; nop; .endr" : : : "memory"); })

int main(void)
{
	perfmark_begin("empty");
	perfmark_end();

	perfmark_begin("thousand");
	NOPS(1000);
	perfmark_end();

	perfmark_begin("outer");
	NOPS(10);
	perfmark_begin("inner");
	NOPS(100);
	perfmark_end();
	NOPS(10);
	perfmark_begin("inner");
	NOPS(100);
	perfmark_end();
	NOPS(10);
	perfmark_end();
	return 0;
}
