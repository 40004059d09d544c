// SPDX-License-Identifier: MIT
/* Exactly 1,004 instructions: 1 + 2 * 500 + 3. */
/* build-arch: arm64 */
/* build-flags: -static -nostdlib */

	.text
	.globl	_start
_start:
	mov	x0, #500
1:	subs	x0, x0, #1
	b.ne	1b
	mov	x0, #0
	mov	x8, #94		/* exit_group */
	svc	#0

	.section .note.GNU-stack, "", %progbits
