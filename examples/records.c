// SPDX-License-Identifier: MIT
/*
 * A program's own binary records, which every reader shows by name:
 *
 *	perfmark record -- records
 *	perfmark decode
 *	perfmark report --span transfer --where op=write
 */
#include <perfmark.h>
#include <unistd.h>

/* A random number, chosen once; see perfmark(5). */
#define TYPE_IO 0x5a170001

struct io {
	uint64_t lba;
	uint32_t len;
	char op[6];
	float load;
	int16_t queues[2];
};

PERFMARK_LAYOUT(TYPE_IO, "io", struct io, lba, len, op, load, queues);

int main(void)
{
	for (int i = 0; i < 8; i++) {
		struct io io = { 1000 + i, 4096 << i % 2, "read", 0.1F * (float)i, { 1, -1 } };

		PERFMARK_SCOPE("transfer");

		if (i % 4 == 3)
			strcpy(io.op, "write");
		perfmark_write(TYPE_IO, &io, sizeof(io));
		usleep(i % 4 == 3 ? 5000 : 500);
	}
	perfmark_counter_double("hit rate", 0.75);
	return 0;
}
