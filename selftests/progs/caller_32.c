// SPDX-License-Identifier: MIT
/* build-arch: x86_64 */
/* build-flags: -m32 */
/* Each ioctl and mapping, from a 32-bit program. */
#include <perfmark.h>
#include <unistd.h>

int main(void)
{
	int i, err = perfmark_connect() ?: perfmark_gate_open(0, PERFMARK_PROCESS);

	for (i = 0; i < 2000 && !err; i++)
		err = perfmark_counter("n", i);
	if (sizeof(void *) != 4)
		return 2;
	return err ?: perfmark_write_weighted(1ULL << 40, 0, "heavy", 6) ?:
	       perfmark_send(gettid(), 7, 0, "sent", 5) ?: perfmark_gate_close(0, PERFMARK_PROCESS);
}
