// SPDX-License-Identifier: MIT
/* Spans of an exact number of instructions, some with spans inside. */
/* build-arch: arm64 */
#include <perfmark.h>

#define NOPS(count) ({ asm volatile(".rept " #count "; nop; .endr" : : : "memory"); })

/* 100 million instructions, over which multiplexed counters take many turns. */
static void spin(void)
{
	long rounds = 50000000;

	perfmark_begin("spin");
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
	perfmark_end();
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "spin"))
		spin();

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
