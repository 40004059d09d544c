// SPDX-License-Identifier: MIT
/* build-arch: arm64 */
/* No instruction of its own behind gate 0, and 1000 behind gate 1. */
#include <perfmark.h>

int main(void)
{
	perfmark_gate_open(0, PERFMARK_THREAD);
	perfmark_gate_close(0, PERFMARK_THREAD);

	perfmark_gate_open(1, PERFMARK_THREAD);
	asm volatile(".rept 1000; nop; .endr");
	perfmark_gate_close(1, PERFMARK_THREAD);
	return 0;
}
