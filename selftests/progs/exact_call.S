// SPDX-License-Identifier: MIT
/* Three calls of a function of exactly 1,002 instructions: 1 + 2 * 500 + 1. */
/* build-arch: arm64 */
/* build-flags: -static -nostdlib */

	.text
	.type	spin, %function
spin:
	mov	x0, #500
1:	subs	x0, x0, #1
	b.ne	1b
	ret
	.size	spin, . - spin

	.globl	_start
_start:
	mov	x19, #3
2:	bl	spin
	mov	x8, #173	/* getppid */
	svc	#0
	subs	x19, x19, #1
	b.ne	2b
	mov	x0, #0
	mov	x8, #94		/* exit_group */
	svc	#0

	.section .note.GNU-stack, "", %progbits
